"""SigLIP's frozen towers under a small transformer: `--config=siglip_fusion:1hop`."""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import siglip_fusion


def get_config(split: str = "1hop") -> ConfigDict:
    return siglip_fusion(split)
