"""The paper's CLIP: openai/clip-vit-base-patch32, fine-tuned on 3-hop questions."""

from functools import partial

from jaxvqa.configs.classifier_base import clip

get_config = partial(clip, "3hop")
