"""A phase's compiled training step."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import optax

from jaxvqa.nn.parameters import Params, split_state
from jaxvqa.training.devices import Devices, local
from jaxvqa.training.reporter import Metrics
from jaxvqa.training.tasks import Batch, Carry, Phase, Prepared


def make_step(
    phase: Phase, devices: Devices, seed: int
) -> Callable[[Params, Any, Any, int, Carry], tuple[Params, Any, Carry, Metrics]]:
    """One step of a phase. It consumes the parameters and optimiser state that it is given.

    It returns before the device is done, with metrics that are still there.
    """

    update = _make_update(phase, devices)

    @jax.jit(out_shardings=devices.replicated)
    def keys(step: int) -> tuple[jax.Array, ...]:
        return tuple(jax.random.split(jax.random.fold_in(jax.random.key(seed), step)))

    def step(
        params: Params, state: Any, batch: Any, number: int, carry: Carry
    ) -> tuple[Params, Any, Carry, Metrics]:
        prepare_key, loss_key = keys(number)
        prepared = Prepared(batch, carry, {})
        if phase.prepare:
            prepared = phase.prepare(params, batch, prepare_key, carry, devices)
        metrics = {}
        if prepared.batch is not None:
            params, state, metrics = update(params, state, prepared.batch, loss_key)
        metrics = prepared.metrics | local(metrics)
        return params, state, prepared.carry, metrics

    return step


def _make_update(phase: Phase, devices: Devices) -> Callable[[Params, Any, Batch, jax.Array], Any]:
    def gradient(params: Params, batch: Batch, key: jax.Array) -> Any:
        trained, held = split_state(params)
        return jax.value_and_grad(lambda p: phase.loss(p | held, batch, key), has_aux=True)(trained)

    def descend(params: Params, state: Any, found: Any) -> Any:
        (trained, held), ((loss, extras), grads) = split_state(params), found
        metrics, changed = split_state(extras)
        updates, state = phase.optimizer.update(grads, state, trained)
        metrics = {"loss": loss, "gradient_norm": optax.tree.norm(grads), **metrics}
        return optax.apply_updates(trained, updates) | held | changed, state, metrics

    replicated = functools.partial(jax.jit, out_shardings=devices.replicated)
    rows = phase.block_rows
    if rows is None or jax.device_count() > 1:

        @replicated(donate_argnums=(0, 1))
        def update(params: Params, state: Any, batch: Batch, key: jax.Array) -> Any:
            return descend(params, state, gradient(params, batch, key))

        return lambda params, state, batch, key: update(params, state, devices.shard(batch), key)

    of_block, apply = replicated(gradient), replicated(descend, donate_argnums=(0, 1))
    add = replicated(optax.tree.add, donate_argnums=0)

    def by_blocks(params: Params, state: Any, batch: Batch, key: jax.Array) -> Any:
        found = (of_block(params, devices.shard(block), key) for block in _blocks(batch, rows))
        return apply(params, state, functools.reduce(add, found))

    return by_blocks


def _blocks(batch: Batch, rows: int) -> list[Batch]:
    """Those that hold more than padding."""
    arrays, structure = jax.tree.flatten(batch)
    blocks = ([a[start : start + rows] for a in arrays] for start in range(0, len(arrays[0]), rows))
    return [jax.tree.unflatten(structure, block) for block in blocks if any(a.any() for a in block)]
