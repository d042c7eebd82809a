"""The paper's ViLT on any named split: `--config=vilt:isolated`."""

from jaxvqa.configs.classifier_base import vilt

get_config = vilt
