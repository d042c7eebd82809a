"""nsvqa_2hop with the original's batch-mean reward and all 7,000 of its steps."""

from functools import partial

from jaxvqa.configs.parser_base import original_nsvqa_on

get_config = partial(original_nsvqa_on, "2hop")
