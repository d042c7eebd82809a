"""NS-VQA on any named split: `--config=nsvqa:isolated`."""

from jaxvqa.configs.parser_base import nsvqa_on

get_config = nsvqa_on
