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
from jaxvqa.training.optimizers import muon
from jaxvqa.training.tasks import Phase, Task


def build(config: ConfigDict, splits: Mapping[str, Sequence[AnnotatedImage]]) -> Task:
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

    def measure(params: Params, split: str) -> dict[str, Any]:
        scenes, images = zip(*splits[split], strict=True)
        return scene_metrics(scenes, Perceiver(config.model, params).perceive(images))

    def validate(params: Params) -> dict[str, float]:
        metrics = measure(params, "val")
        return {name: metrics[name] for name in ("scene_accuracy", "precision", "recall")}

    def evaluate(params: Params) -> dict[str, Any]:
        return {"splits": {name: measure(params, name) for name in splits if name != "train"}}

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
    return Task(jax.jit(lambda: params_of(make_model())), [phase], evaluate, metadata)
