"""The paper's NS-VQA parser, trained on one-hop questions that never mention red cubes."""

from functools import partial

from jaxvqa.configs.parser_base import nsvqa_on

get_config = partial(nsvqa_on, "no_red_cubes")
