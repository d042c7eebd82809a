"""The parsers and how each is trained. docs/parsers.md explains every field."""

from typing import Any

from ml_collections import ConfigDict

from jaxvqa.configs.base import experiment, gqa_data, is_like_the_papers, split_data

# Fits a hundred programs in fifty steps, which are too few for Adam's usual averages to settle.
QUICK_FIT: dict[str, Any] = {"batch_size": 32, "learning_rate": 3e-3, "final_loss": 0.1}
QUICK_FIT |= {"betas": (0.8, 0.98), "clip": 1.0}


def nsvqa(data: ConfigDict) -> ConfigDict:
    """The paper's parser, with a reward for each sample and phases that stop on convergence."""
    config = experiment("parser")
    config.data = data
    config.model = ConfigDict({"name": "lstm", "embedding": 300, "width": 256, "layers": 2})
    config.model.tokenizer = "plain"
    config.curriculum = "uniform"
    config.stop_early = True
    config.validation_examples = 1000
    config.supervised = phase(2000, 64, 7e-4, every=25, target=0.98, patience=2, programs=100)
    config.search = phase(0, 16, 0.1, every=100, target=1.0, patience=3, questions=500)
    config.reinforce = phase(5000, 16, 5e-5, every=50, target=0.999, patience=6, samples=8)
    config.reinforce.advantage = "question_mean"
    return config


def phase(steps: int, batch_size: int, rate: float, every: int, **others: Any) -> ConfigDict:
    fields = {"steps": steps, "batch_size": batch_size, "learning_rate": rate}
    return ConfigDict(fields | {"validate_every": every, "stage_steps": every} | others)


def small_nsvqa(data: ConfigDict) -> ConfigDict:
    """The same design at a twentieth of the size."""
    config = nsvqa(data)
    config.model.update(embedding=64, width=64)
    config.supervised.update(batch_size=32, learning_rate=4e-3, validate_every=50, stage_steps=50)
    config.reinforce.update(learning_rate=3e-4, validate_every=100, patience=4, stage_steps=100)
    return config


def with_original_schedule(config: ConfigDict) -> ConfigDict:
    """NS-VQA's own training: one reward for a whole batch, and every step of both phases."""
    config.stop_early = False
    config.supervised.validate_every = config.reinforce.validate_every = 250
    config.reinforce.update(advantage="batch_mean", samples=1, batch_size=64, learning_rate=1e-5)
    return config


def recursive(data: ConfigDict) -> ConfigDict:
    config = nsvqa(data)
    config.model = ConfigDict({"name": "recursive", "max_number": 10})
    config.supervised.update(batch_size=32, learning_rate=0.1, validate_every=100, target=1.0)
    config.reinforce.update(samples=32, learning_rate=0.05, target=1.0)
    return config


def chart(data: ConfigDict) -> ConfigDict:
    """Every step is run, at a rate that falls to zero, so nothing is selected on validation."""
    config = nsvqa(data)
    config.data.update(in_memory=True, val_size=1000)
    config.stop_early = False
    sizes = {"width": 64, "layers": 2, "reach": 2, "dropout": 0.1}
    config.model = ConfigDict({"name": "chart", "max_number": 0, "gap_cost": 1.5, **sizes})
    config.model.world_words = True
    config.supervised.update(steps=220, batch_size=16, learning_rate=0.01, validate_every=500)
    config.supervised.update(decay=True, settle_steps=100, scope_shares=(0.2, 0.3, 0.5))
    config.reinforce.update(steps=0, learning_rate=3e-3, validate_every=500, decay=True)
    return config


def own_parser(data: ConfigDict, network: type, **options: Any) -> ConfigDict:
    """Your `network(vocabulary, tokens, longest, rngs=rngs, **options)`, trained as NS-VQA is."""
    config = nsvqa(data)
    config.model = ConfigDict({"network": network, "tokenizer": "plain", **options})
    return config


def for_curricula(config: ConfigDict) -> ConfigDict:
    """One to three hops for a fixed number of steps, validated often enough to draw a curve."""
    config.stop_early = False
    config.data.update(hops=(1, 2, 3), test_hops=(1, 2, 3, 5), train_size=2000, val_size=300)
    config.supervised.update(steps=200, stage_steps=40, validate_every=20)
    config.reinforce.update(steps=200, stage_steps=40, validate_every=40)
    return config


def nsvqa_on(split: str = "1hop") -> ConfigDict:
    if split == "gqa":
        return _pointer_lstm()
    config = nsvqa(_with_strict_tests(split))
    config.model.dtype = "float32"
    config.supervised.update(final_loss=0.2, betas=(0.9, 0.999), clip=0.0)
    if split == "3hop":  # the main job
        config.supervised.update(QUICK_FIT)
    return _programs_if_hard(config, split)


def _pointer_lstm() -> ConfigDict:
    """Like the chart parser, it runs every step, at a rate that falls to zero."""
    config = nsvqa(gqa_data())
    config.stop_early, config.checkpoint_every, config.reinforce.steps = False, 1000, 0
    config.model.update(embedding=96, width=96, layers=1, dtype="float32")
    config.supervised.update(programs=10**9, steps=7000, batch_size=32, learning_rate=4e-3)
    config.supervised.update(decay=True, validate_every=1000)
    return config


def original_nsvqa_on(split: str = "1hop") -> ConfigDict:
    return with_original_schedule(_programs_if_hard(nsvqa(_with_strict_tests(split)), split))


def small_nsvqa_on(split: str) -> ConfigDict:
    config = _programs_if_hard(small_nsvqa(split_data(split)), split)
    if not is_like_the_papers(split):
        config.supervised.learning_rate = 3e-3
    return config


def recursive_on(split: str) -> ConfigDict:
    config = recursive(_with_strict_tests(split, test_hops=(1, 2, 3, 5, 10, 20, 50)))
    return _programs_if_hard(config, split)


def _programs_if_hard(config: ConfigDict, split: str) -> ConfigDict:
    """Beyond the paper's splits, a parser learns from every training question's program."""
    if not is_like_the_papers(split):
        config.checkpoint_every, config.reinforce.steps = 1000, 0
        config.supervised.update(programs=config.data.train_size, steps=6000, validate_every=250)
        config.supervised.update(target=0.995, patience=6)
    return config


def _with_strict_tests(split: str, **fields: Any) -> ConfigDict:
    data = split_data(split)
    if is_like_the_papers(split) and not data.held_out:
        data.update(fields, strict_test_hops=(1, 2))
    return data
