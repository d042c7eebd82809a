"""The paper's NS-VQA parser, trained on one-hop questions that never mention red cubes.

jaxvqa train --config=nsvqa_no_red_cubes
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import nsvqa


def get_config() -> ConfigDict:
    return nsvqa(paper_data("no_red_cubes"))
