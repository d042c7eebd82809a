"""A small ViLT, from scratch, on any named split: `--config=vilt_small:isolated`."""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import vilt_small


def get_config(split: str = "1hop") -> ConfigDict:
    return vilt_small(split)
