"""A narrow NS-VQA on full CLEVR programs, learning from programs alone.

Its questions are the built-in ones, unless you name the folder of CLEVR's own templates, have it
here as CLEVR_1.0_templates, or pass --questions and --scenes.

jaxvqa train --config=nsvqa_clevr --config.data.templates=FOLDER
"""

from pathlib import Path

from ml_collections import ConfigDict

from jaxvqa.configs.base import ALL_ATTRIBUTES, paper_data
from jaxvqa.configs.parser_base import small_nsvqa

_FOLDER = "CLEVR_1.0_templates"


def get_config() -> ConfigDict:
    config = small_nsvqa(paper_data("1hop"))
    config.data.update(attributes=ALL_ATTRIBUTES, train_size=30_000, val_size=1000)
    config.data.update(family="clevr", templates=_FOLDER if Path(_FOLDER).is_dir() else "")
    config.checkpoint_every = 1000
    config.supervised.update(programs=100_000, steps=6000, learning_rate=3e-3)
    config.supervised.update(validate_every=500, target=0.995, patience=4)
    config.reinforce.steps = 0
    return config
