"""The control that never sees the image, trained on 1-hop questions."""

from functools import partial

from jaxvqa.configs.classifier_base import question_only

get_config = partial(question_only, "1hop")
