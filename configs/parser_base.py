"""The parsers and how each is trained. docs/parsers.md explains every field."""

from typing import Any

from ml_collections import ConfigDict

from jaxvqa.configs.base import experiment


def nsvqa(data: ConfigDict) -> ConfigDict:
    """The paper's parser, with a reward for each sample and phases that stop on convergence."""
    config = experiment("parser")
    config.data = data
    config.model = ConfigDict({"name": "lstm", "embedding": 300, "width": 256, "layers": 2})
    config.model.tokenizer = "plain"
    config.curriculum = "uniform"
    config.stop_early = True
    config.validation_examples = 1000
    config.supervised = ConfigDict(
        {
            "programs": 100,
            "steps": 2000,
            "batch_size": 64,
            "learning_rate": 7e-4,
            "validate_every": 25,
            "target": 0.98,
            "patience": 2,
            "stage_steps": 25,
        }
    )
    config.search = ConfigDict(
        {
            "questions": 500,
            "steps": 0,
            "batch_size": 16,
            "learning_rate": 0.1,
            "validate_every": 100,
            "target": 1.0,
            "patience": 3,
            "stage_steps": 100,
        }
    )
    config.reinforce = ConfigDict(
        {
            "advantage": "question_mean",
            "samples": 8,
            "steps": 5000,
            "batch_size": 16,
            "learning_rate": 5e-5,
            "validate_every": 50,
            "target": 0.999,
            "patience": 6,
            "stage_steps": 50,
        }
    )
    return config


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
