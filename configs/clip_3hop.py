"""The paper's CLIP: openai/clip-vit-base-patch32, fine-tuned on 3-hop questions.

jaxvqa train --config=clip_3hop

Downloads the checkpoint, and needs an accelerator.
"""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import clip


def get_config() -> ConfigDict:
    return clip("3hop")
