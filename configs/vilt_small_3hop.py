"""A small ViLT, not the paper's model, trained from scratch on 3-hop questions.

jaxvqa train --config=vilt_small_3hop

Takes a few minutes on one core.
"""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import vilt_small


def get_config() -> ConfigDict:
    return vilt_small("3hop")
