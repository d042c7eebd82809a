"""SigLIP's frozen towers under a small transformer: `--config=siglip_fusion:1hop`."""

from jaxvqa.configs.classifier_base import siglip_fusion

get_config = siglip_fusion
