"""A small CLIP, from scratch, on any named split: `--config=clip_small:isolated`."""

from jaxvqa.configs.classifier_base import clip_small

get_config = clip_small
