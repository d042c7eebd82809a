"""A narrow LSTM parser on a mix of one to three hops, for comparing curricula.

jaxvqa train --config=nsvqa_small_1to3hops
"""

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import for_curricula, small_nsvqa
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return for_curricula(small_nsvqa(paper_data("3hop")))
