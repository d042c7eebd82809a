"""The role tagger on a mix of one to three hops, for comparing curricula."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import for_curricula, recursive


def get_config() -> ConfigDict:
    return for_curricula(recursive(paper_data("3hop")))
