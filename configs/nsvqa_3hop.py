"""The paper's NS-VQA parser, trained on 3-hop questions.

jaxvqa train --config=nsvqa_3hop
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import nsvqa


def get_config() -> ConfigDict:
    config = nsvqa(paper_data("3hop"))
    config.data.strict_test_hops = (1, 2)
    return config
