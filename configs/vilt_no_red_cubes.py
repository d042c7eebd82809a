"""The paper's ViLT: dandelin/vilt-b32-mlm, fine-tuned on questions without red cubes."""

from functools import partial

from jaxvqa.configs.classifier_base import vilt

get_config = partial(vilt, "no_red_cubes")
