"""A model as a flat dictionary of arrays, which is what jitted steps and checkpoints hold."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from flax import nnx

from jaxvqa.errors import InputError

Params = dict[str, Any]  # "encoder.0.kernel" -> array
Model = TypeVar("Model", bound=nnx.Module)


def _name(path: tuple[Any, ...]) -> str:
    return ".".join(map(str, path))


def params_of(model: nnx.Module) -> Params:
    return {_name(path): leaf.get_value() for path, leaf in nnx.to_flat_state(nnx.state(model))}


def binder(make_model: Callable[[], Model]) -> Callable[[Mapping[str, Any]], Model]:
    """A function that puts parameters into the model; it is free inside `jax.jit`."""
    graph, state = nnx.split(nnx.eval_shape(make_model))
    leaves = list(nnx.to_flat_state(state))
    shapes = {_name(path): leaf.get_value().shape for path, leaf in leaves}

    def bind(params: Mapping[str, Any]) -> Model:
        if wrong := set(shapes.items()) ^ {(name, p.shape) for name, p in params.items()}:
            names = ", ".join(sorted({name for name, _ in wrong}))
            raise InputError(f"the weights do not fit the model: {names}")
        filled = [(path, leaf.replace(params[_name(path)])) for path, leaf in leaves]
        return nnx.merge(graph, nnx.from_flat_state(filled))

    return bind
