"""The role tagger, trained on one hop and tested on strict questions of up to 50."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import large_scene_data
from jaxvqa.configs.parser_base import recursive


def get_config() -> ConfigDict:
    return recursive(large_scene_data())
