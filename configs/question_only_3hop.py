"""The control that never sees the image, trained on 3-hop questions.

jaxvqa train --config=question_only_3hop

Takes under a minute on one core, once the images are rendered.
"""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import question_only


def get_config() -> ConfigDict:
    return question_only("3hop")
