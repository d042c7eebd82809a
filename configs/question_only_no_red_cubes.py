"""The control that never sees the image, trained on questions without red cubes."""

from functools import partial

from jaxvqa.configs.classifier_base import question_only

get_config = partial(question_only, "no_red_cubes")
