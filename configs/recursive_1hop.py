"""The recursive parser, trained on 1-hop questions.

jaxvqa train --config=recursive_1hop
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import recursive


def get_config() -> ConfigDict:
    config = recursive(paper_data("1hop"))
    config.data.test_hops = (1, 2, 3, 5, 10, 20, 50)
    config.data.strict_test_hops = (1, 2)
    return config
