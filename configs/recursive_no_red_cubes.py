"""The recursive parser, trained on one-hop questions that never mention red cubes.

jaxvqa train --config=recursive_no_red_cubes
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import recursive


def get_config() -> ConfigDict:
    return recursive(paper_data("no_red_cubes"))
