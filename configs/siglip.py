"""SigLIP's frozen towers under the paper's linear head: `--config=siglip:1hop`."""

from jaxvqa.configs.classifier_base import siglip

get_config = siglip
