"""The role tagger on "How many objects are left after removing ... and ...?"."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import large_scene_data
from jaxvqa.configs.parser_base import recursive


def get_config() -> ConfigDict:
    config = recursive(large_scene_data())
    config.data.family = "question_first"
    return config
