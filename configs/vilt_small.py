"""A small ViLT, from scratch, on any named split: `--config=vilt_small:isolated`."""

from jaxvqa.configs.classifier_base import vilt_small

get_config = vilt_small
