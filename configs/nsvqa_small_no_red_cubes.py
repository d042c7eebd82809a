"""A narrow LSTM parser, trained on questions that never mention red cubes."""

from functools import partial

from jaxvqa.configs.parser_base import small_nsvqa_on

get_config = partial(small_nsvqa_on, "no_red_cubes")
