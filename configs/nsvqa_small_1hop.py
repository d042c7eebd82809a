"""A narrow LSTM parser, trained on 1-hop questions."""

from functools import partial

from jaxvqa.configs.parser_base import small_nsvqa_on

get_config = partial(small_nsvqa_on, "1hop")
