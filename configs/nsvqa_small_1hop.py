"""A narrow LSTM parser, trained on 1-hop questions.

jaxvqa train --config=nsvqa_small_1hop
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import small_nsvqa


def get_config() -> ConfigDict:
    return small_nsvqa(paper_data("1hop"))
