"""A narrow LSTM parser, trained on 1-hop questions.

jaxvqa train --config=nsvqa_small_1hop
"""

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import small_nsvqa
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return small_nsvqa(paper_data("1hop"))
