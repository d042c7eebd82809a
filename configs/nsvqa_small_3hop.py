"""A narrow LSTM parser for a first try.

jaxvqa train --config=nsvqa_small_3hop
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import small_nsvqa


def get_config() -> ConfigDict:
    return small_nsvqa(paper_data("3hop"))
