"""The paper's NS-VQA parser, trained on 3-hop questions."""

from functools import partial

from jaxvqa.configs.parser_base import nsvqa_on

get_config = partial(nsvqa_on, "3hop")
