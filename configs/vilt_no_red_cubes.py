"""The paper's ViLT: dandelin/vilt-b32-mlm, fine-tuned on questions without red cubes.

jaxvqa train --config=vilt_no_red_cubes

Downloads the checkpoint, and needs an accelerator.
"""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import vilt


def get_config() -> ConfigDict:
    return vilt("no_red_cubes")
