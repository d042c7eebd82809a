"""The paper's ViLT: dandelin/vilt-b32-mlm, fine-tuned on 2-hop questions."""

from functools import partial

from jaxvqa.configs.classifier_base import vilt

get_config = partial(vilt, "2hop")
