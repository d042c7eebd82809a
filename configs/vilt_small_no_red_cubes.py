"""A small ViLT, not the paper's model, trained from scratch on questions without red cubes."""

from functools import partial

from jaxvqa.configs.classifier_base import vilt_small

get_config = partial(vilt_small, "no_red_cubes")
