"""A model as a flat dictionary of arrays, which is what jitted steps and checkpoints hold."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

import jax
import jax.numpy as jnp
from flax import nnx

from jaxvqa.errors import InputError

Params = dict[str, Any]  # "encoder.0.kernel" -> array
# Begins the name of an array that gradients do not train, such as BatchNorm's running mean.
STATE = "state:"
Model = TypeVar("Model", bound=nnx.Module, covariant=True)


class Bind(Protocol[Model]):
    def __call__(self, params: Mapping[str, Any], key: jax.Array | None = None) -> Model:
        """The model with these arrays: in training mode with a key, and else in evaluation mode."""


def _name(path: tuple[Any, ...], leaf: Any) -> str:
    return ("" if isinstance(leaf, nnx.Param) else STATE) + ".".join(map(str, path))


def params_of(model: nnx.Module) -> Params:
    """All of a model's arrays but its random streams, which follow from each step's key."""
    leaves = nnx.to_flat_state(nnx.state(model, nnx.Not(nnx.RngState)))
    return {_name(path, leaf): jax.tree.leaves(leaf)[0] for path, leaf in leaves}


def split_state(arrays: Mapping[str, Any]) -> tuple[Params, Params]:
    """The entries whose names do not begin with `STATE`, and those whose names do."""
    state = {name: array for name, array in arrays.items() if name.startswith(STATE)}
    return {name: array for name, array in arrays.items() if name not in state}, state


def state_of(model: nnx.Module) -> Params:
    return split_state(params_of(model))[1]


def binder(make_model: Callable[[], Model]) -> Bind[Model]:
    """A function that puts arrays into the model; it is free inside `jax.jit`."""
    abstract = nnx.eval_shape(make_model)
    graph, state = nnx.split(abstract)
    shapes = {name: array.shape for name, array in params_of(abstract).items()}

    def bind(params: Mapping[str, Any], key: jax.Array | None = None) -> Model:
        if wrong := set(shapes.items()) ^ {(name, p.shape) for name, p in params.items()}:
            names = ", ".join(sorted({name for name, _ in wrong}))
            raise InputError(f"the weights do not fit the model: {names}")
        streams = itertools.count()

        def filled(path: tuple[Any, ...], leaf: Any) -> Any:
            if isinstance(leaf, nnx.RngKey):
                own = jax.random.fold_in(jax.random.key(0) if key is None else key, next(streams))
                return leaf.replace(jax.random.split(own, leaf.shape))
            if isinstance(leaf, nnx.RngCount):
                return jax.tree.map(jnp.zeros_like, leaf)
            return jax.tree.map(lambda _: params[_name(path, leaf)], leaf)

        model = nnx.merge(graph, nnx.map_state(filled, state))
        (model.eval if key is None else model.train)()
        return model

    return bind
