"""NS-VQA with the original's batch-mean reward and all 7,000 steps: `nsvqa_original:1hop`."""

from ml_collections import ConfigDict

from jaxvqa.configs.parser_base import original_nsvqa_on


def get_config(split: str = "1hop") -> ConfigDict:
    return original_nsvqa_on(split)
