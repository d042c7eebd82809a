"""The paper's CLIP: openai/clip-vit-base-patch32, fine-tuned on questions without red cubes."""

from functools import partial

from jaxvqa.configs.classifier_base import clip

get_config = partial(clip, "no_red_cubes")
