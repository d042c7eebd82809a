"""A narrow LSTM parser on a mix of one to three hops, for comparing curricula."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import for_curricula, small_nsvqa


def get_config() -> ConfigDict:
    return for_curricula(small_nsvqa(paper_data("3hop")))
