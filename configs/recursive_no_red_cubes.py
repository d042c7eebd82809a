"""The role tagger, trained on one-hop questions that never mention red cubes."""

from functools import partial

from jaxvqa.configs.parser_base import recursive_on

get_config = partial(recursive_on, "no_red_cubes")
