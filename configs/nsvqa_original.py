"""NS-VQA with the original's batch-mean reward and all 7,000 steps: `nsvqa_original:1hop`."""

from jaxvqa.configs.parser_base import original_nsvqa_on

get_config = original_nsvqa_on
