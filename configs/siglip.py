"""SigLIP's frozen towers under the paper's linear head: `--config=siglip:1hop`."""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import siglip


def get_config(split: str = "1hop") -> ConfigDict:
    return siglip(split)
