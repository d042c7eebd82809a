"""The role tagger on any named split without relations: `--config=recursive:isolated`."""

from ml_collections import ConfigDict

from jaxvqa.configs.parser_base import recursive_on


def get_config(split: str = "1hop") -> ConfigDict:
    return recursive_on(split)
