from flax import nnx

import jaxvqa
from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import own_parser


class Bag(jaxvqa.SequenceParser):
    def __init__(self, vocabulary, tokens, longest, *, rngs):
        super().__init__(tokens, longest)
        self.words = nnx.Embed(vocabulary, 8, rngs=rngs)
        self.symbols = nnx.Embed(self.symbol_count, 8, rngs=rngs)
        self.output = nnx.Linear(8, self.symbol_count, rngs=rngs)

    def logits(self, words, previous):
        bag = self.words(words).sum(1, where=words[..., None] != 0)
        return self.output(nnx.relu(bag[:, None, None] + self.symbols(previous)))


def get_config():
    config = own_parser(paper_data("1hop"), Bag)
    config.update(checkpoint_every=20, stop_early=False)
    config.data.update(train_size=64, val_size=8, test_size=16, test_hops=(1,), in_memory=True)
    config.supervised.update(steps=40, batch_size=8, learning_rate=0.05)
    config.reinforce.steps = 0
    return config
