"""A narrow LSTM parser, trained on questions that never mention red cubes.

jaxvqa train --config=nsvqa_small_no_red_cubes
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import small_nsvqa


def get_config() -> ConfigDict:
    return small_nsvqa(paper_data("no_red_cubes"))
