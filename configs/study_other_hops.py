"""What decides NS-VQA's accuracy at lengths that it was not trained on?

Two things that its accuracy at the training length does not depend on are varied: the tokenizer,
and whether hops may be idle. `sweep_two_cores` has the runs with neither change, though its
supervised phases are shorter. Here those use plain Adam, and end on validation.
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import runs, sweep

_PLAIN = {"supervised.final_loss": 0.0, "supervised.clip": 0.0, "supervised.betas": (0.9, 0.999)}
_PLAIN |= {"supervised.batch_size": 64, "supervised.learning_rate": 7e-4}


def get_config() -> ConfigDict:
    tokenizer: dict = {"model.tokenizer": "original"}
    strict: dict = {"data.strict": True}
    return sweep(
        [
            runs(config, seeds, changes | _PLAIN)
            for changes, seeds in ((tokenizer, 5), (strict, 2), (tokenizer | strict, 2))
            for config in ("nsvqa_2hop", "nsvqa_3hop")
        ],
        ["table3", "other_hops"],
    )
