"""A small ViLT, not the paper's model, trained from scratch on 2-hop questions."""

from functools import partial

from jaxvqa.configs.classifier_base import vilt_small

get_config = partial(vilt_small, "2hop")
