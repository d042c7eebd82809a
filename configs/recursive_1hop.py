"""The role tagger, trained on 1-hop questions."""

from functools import partial

from jaxvqa.configs.parser_base import recursive_on

get_config = partial(recursive_on, "1hop")
