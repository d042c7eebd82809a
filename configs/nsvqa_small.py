"""A narrow LSTM parser on any named split: `--config=nsvqa_small:isolated`."""

from ml_collections import ConfigDict

from jaxvqa.configs.parser_base import small_nsvqa_on


def get_config(split: str = "1hop") -> ConfigDict:
    return small_nsvqa_on(split)
