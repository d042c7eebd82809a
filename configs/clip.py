"""The paper's CLIP on any named split: `--config=clip:isolated`."""

from jaxvqa.configs.classifier_base import clip

get_config = clip
