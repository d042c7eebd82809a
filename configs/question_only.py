"""The control that sees no image, on any named split: `--config=question_only:isolated`."""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import question_only


def get_config(split: str = "1hop") -> ConfigDict:
    return question_only(split)
