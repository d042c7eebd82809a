"""A small CLIP, not the paper's model, trained from scratch on questions without red cubes."""

from functools import partial

from jaxvqa.configs.classifier_base import clip_small

get_config = partial(clip_small, "no_red_cubes")
