"""The paper's CLIP: openai/clip-vit-base-patch32, fine-tuned on questions without red cubes.

jaxvqa train --config=clip_no_red_cubes

Downloads the checkpoint, and needs an accelerator.
"""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import clip


def get_config() -> ConfigDict:
    return clip("no_red_cubes")
