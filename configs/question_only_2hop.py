"""The control that never sees the image, trained on 2-hop questions."""

from functools import partial

from jaxvqa.configs.classifier_base import question_only

get_config = partial(question_only, "2hop")
