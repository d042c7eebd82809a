"""A narrow LSTM parser, trained on one hop and tested on up to 50."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import large_scene_data
from jaxvqa.configs.parser_base import small_nsvqa


def get_config() -> ConfigDict:
    return small_nsvqa(large_scene_data())
