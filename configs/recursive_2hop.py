"""The role tagger, trained on 2-hop questions."""

from functools import partial

from jaxvqa.configs.parser_base import recursive_on

get_config = partial(recursive_on, "2hop")
