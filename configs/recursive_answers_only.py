"""The role tagger, from one-hop questions, scenes and answers, with no programs."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import large_scene_data
from jaxvqa.configs.parser_base import recursive


def get_config() -> ConfigDict:
    config = recursive(large_scene_data())
    config.supervised.programs = 0
    config.search.steps = 1000
    return config
