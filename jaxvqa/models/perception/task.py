"""Trains the scene encoder on annotated images."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
from flax import nnx
from ml_collections import ConfigDict

from jaxvqa.config import check_at_least
from jaxvqa.data.datasets import AnnotatedImage
from jaxvqa.errors import InputError
from jaxvqa.evaluation.scene_metrics import scene_metrics
from jaxvqa.models.perception.batches import SceneBatch, scene_batches
from jaxvqa.models.perception.loss import MAX_CROPS, scene_encoder_loss
from jaxvqa.models.perception.perceiver import Perceiver
from jaxvqa.models.perception.scene_encoder import SceneEncoder
from jaxvqa.nn.parameters import Params, binder, params_of
from jaxvqa.storage.weights import Weights
from jaxvqa.training.optimizers import muon
from jaxvqa.training.tasks import Phase, Task

Splits = Mapping[str, Sequence[AnnotatedImage]]


def build(config: ConfigDict, splits: Splits) -> Task:
    """`splits` has "train" and "val"; all but "train" are evaluated."""
    check_at_least(config, 1, "steps", "validate_every", "crops_per_image")
    if config.crops_per_image > MAX_CROPS:
        raise InputError(f"config.crops_per_image must be at most {MAX_CROPS}")

    def make_model() -> SceneEncoder:
        # The default generator takes several seconds longer to compile.
        key = jax.random.key(config.seed, impl="unsafe_rbg")
        return SceneEncoder(**config.model, rngs=nnx.Rngs(key))

    bind = binder(make_model)

    def loss(params: Params, batch: SceneBatch, key: jax.Array) -> Any:
        return scene_encoder_loss(bind(params), batch, key, config.crops_per_image)

    def validate(params: Params) -> dict[str, float]:
        metrics = _measure(config, params, splits["val"])
        return {name: metrics[name] for name in ("scene_accuracy", "precision", "recall")}

    def test(params: Params) -> dict[str, Any]:
        return _results(config, params, {name: splits[name] for name in splits if name != "train"})

    phase = Phase(
        "scene_encoder",
        config.steps,
        muon(config.learning_rate, config.steps, config.weight_decay),
        loss,
        lambda start: scene_batches(
            splits["train"], config.batch_size, config.seed, start, config.cached_images
        ),
        validate=validate,
        validate_every=config.validate_every,
    )
    metadata = {"images": len(splits.get("train", ()))}
    return Task(jax.jit(lambda: params_of(make_model())), [phase], test, metadata)


def evaluate(config: ConfigDict, weights: Weights, tests: Splits) -> dict[str, Any]:
    return _results(config, weights.params, tests)


def _results(config: ConfigDict, params: Params, splits: Splits) -> dict[str, Any]:
    return {"splits": {name: _measure(config, params, data) for name, data in splits.items()}}


def _measure(config: ConfigDict, params: Params, data: Sequence[AnnotatedImage]) -> dict[str, Any]:
    scenes, images = zip(*data, strict=True)
    return scene_metrics(scenes, Perceiver(config.model, params).perceive(images))
