"""A narrow LSTM parser, trained on one hop and tested on up to 50.

jaxvqa train --config=nsvqa_small_large_scenes
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import large_scene_data
from jaxvqa.configs.parser_base import small_nsvqa


def get_config() -> ConfigDict:
    return small_nsvqa(large_scene_data())
