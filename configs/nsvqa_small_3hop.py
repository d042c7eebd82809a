"""A narrow LSTM parser for a first try."""

from functools import partial

from jaxvqa.configs.parser_base import small_nsvqa_on

get_config = partial(small_nsvqa_on, "3hop")
