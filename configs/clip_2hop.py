"""The paper's CLIP: openai/clip-vit-base-patch32, fine-tuned on 2-hop questions.

jaxvqa train --config=clip_2hop

Downloads the checkpoint, and needs an accelerator.
"""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import clip


def get_config() -> ConfigDict:
    return clip("2hop")
