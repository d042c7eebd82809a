"""The paper's CLIP on any named split: `--config=clip:isolated`."""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import clip


def get_config(split: str = "1hop") -> ConfigDict:
    return clip(split)
