"""The paper's LSTM parser on full CLEVR programs.

CLEVR's templates are not shipped. Name their folder, or pass --questions and --scenes.

jaxvqa train --config=nsvqa_clevr --config.data.templates=FOLDER
"""

from jaxvqa.configs.base import ALL_ATTRIBUTES, paper_data
from jaxvqa.configs.parser_base import nsvqa
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = nsvqa(paper_data("1hop"))
    config.data.update(attributes=ALL_ATTRIBUTES, train_size=40_000, val_size=1000)
    config.data.templates = "CLEVR_1.0_templates"
    config.supervised.update(programs=40_000, validate_every=200, target=0.999, patience=3)
    config.reinforce.steps = 0
    return config
