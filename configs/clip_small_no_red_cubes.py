"""A small CLIP, not the paper's model, trained from scratch on questions without red cubes.

jaxvqa train --config=clip_small_no_red_cubes

Takes a few minutes on one core.
"""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import clip_small


def get_config() -> ConfigDict:
    return clip_small("no_red_cubes")
