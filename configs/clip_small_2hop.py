"""A small CLIP, not the paper's model, trained from scratch on 2-hop questions."""

from functools import partial

from jaxvqa.configs.classifier_base import clip_small

get_config = partial(clip_small, "2hop")
