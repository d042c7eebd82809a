"""A small CLIP, from scratch, on any named split: `--config=clip_small:isolated`."""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import clip_small


def get_config(split: str = "1hop") -> ConfigDict:
    return clip_small(split)
