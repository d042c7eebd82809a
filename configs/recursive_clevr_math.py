"""The parser that ships in jaxvqa/pretrained/: every family of CLEVR-Math.

jaxvqa train --config=recursive_clevr_math --export=jaxvqa/pretrained/parser.safetensors
"""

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
