"""The control that sees no image, on any named split: `--config=question_only:isolated`."""

from jaxvqa.configs.classifier_base import question_only

get_config = question_only
