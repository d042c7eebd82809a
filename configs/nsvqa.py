"""NS-VQA's LSTM parser on any named split: `--config=nsvqa:isolated`."""

from ml_collections import ConfigDict

from jaxvqa.configs.parser_base import nsvqa_on


def get_config(split: str = "1hop") -> ConfigDict:
    return nsvqa_on(split)
