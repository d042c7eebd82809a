"""A small CLIP, not the paper's model, trained from scratch on 2-hop questions.

jaxvqa train --config=clip_small_2hop

Takes a few minutes on one core.
"""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import clip_small


def get_config() -> ConfigDict:
    return clip_small("2hop")
