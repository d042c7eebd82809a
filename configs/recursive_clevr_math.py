"""The role tagger on every family of CLEVR-Math."""

from ml_collections import ConfigDict

from jaxvqa.configs.base import ALL_ATTRIBUTES, paper_data
from jaxvqa.configs.parser_base import recursive


def get_config() -> ConfigDict:
    config = recursive(paper_data("1hop"))
    config.data.update(
        family="clevr_math", hops=(1, 1, 2), attributes=ALL_ATTRIBUTES, val_size=1000
    )
    config.supervised.programs = 1000
    return config
