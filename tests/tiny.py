"""A config for the real training loop, at the smallest size that exercises all of it."""

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import nsvqa


def get_config():
    config = nsvqa(paper_data("1hop"))
    config.update(checkpoint_every=10, stop_early=False, validation_examples=16)
    config.data.update(train_size=64, val_size=16, test_size=16, test_hops=(1,))
    config.model.update(embedding=8, width=8, layers=1)
    config.supervised.update(steps=30, batch_size=8, learning_rate=0.03, validate_every=10)
    config.reinforce.update(steps=30, batch_size=8, samples=4, validate_every=10)
    config.reinforce.update(advantage="batch_mean", learning_rate=1e-3)
    return config
