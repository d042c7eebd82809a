"""The paper's ViLT: dandelin/vilt-b32-mlm, fine-tuned on 2-hop questions.

jaxvqa train --config=vilt_2hop

Downloads the checkpoint, and needs an accelerator.
"""

from ml_collections import ConfigDict

from jaxvqa.configs.classifier_base import vilt


def get_config() -> ConfigDict:
    return vilt("2hop")
