"""The role tagger, trained on single operations and tested on mixed chains of them."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import large_scene_data
from jaxvqa.configs.parser_base import recursive


def get_config() -> ConfigDict:
    config = recursive(large_scene_data())
    config.data.update(family="mixed", test_hops=(1, 2, 3, 5, 10), strict_test_hops=())
    return config
