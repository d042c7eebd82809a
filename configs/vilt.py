"""The paper's ViLT on any named split: `--config=vilt:isolated`."""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import vilt


def get_config(split: str = "1hop") -> ConfigDict:
    return vilt(split)
