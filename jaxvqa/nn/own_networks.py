"""A user's own network: `config.model.network` is its class, and a checkpoint holds its name."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax.numpy as jnp
from flax import nnx

from jaxvqa.config import config_from_json, running
from jaxvqa.errors import InputError
from jaxvqa.storage.files import PathLike

Code = PathLike | type | None  # the file that defines a network, or the class itself
_OURS = ("network", "tokenizer", "image_processor")  # every other key of config.model is an option


def network_in(model: Mapping[str, Any], code: Code = None) -> type | None:
    """The class that `config.model` has or names, if any. Only `code` is ever run to find it."""
    if (network := model.get("network")) is None or _is_network(network):
        return network
    if not isinstance(network, str):
        raise InputError(f"config.model.network must be a subclass of nnx.Module, not {network!r}")
    if code is None:
        raise InputError(
            f"the network {network!r} is not one of jaxvqa's, and opening a checkpoint runs no "
            "code; pass the file that defines it as --code=FILE (in Python, code=FILE)"
        )
    if isinstance(code, type):
        values: list[Any] = [code]
    else:
        with running(Path(code)) as (names, modules):
            values = [value for each in (names, *map(vars, modules)) for value in each.values()]
    found = {value for value in values if _is_network(value) and value.__name__ == network}
    if len(found) != 1:
        count = "more than one" if found else "no"
        raise InputError(f"{code} has {count} nnx.Module named {network!r} at its top level")
    return found.pop()


def options_of(model: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in model.items() if key not in _OURS}


def default_options(network: type) -> dict[str, Any]:
    parameters = inspect.signature(network.__init__).parameters.values()  # type: ignore[misc]
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def construct(network: type, *sizes: Any, options: Mapping[str, Any], rngs: nnx.Rngs) -> Any:
    options = config_from_json(options).to_dict()
    try:
        inspect.signature(network.__init__).bind(None, *sizes, rngs=rngs, **options)  # type: ignore[misc]
    except TypeError as error:
        raise InputError(f"config.model does not suit {network.__name__}: {error}") from None
    # Under a trace, Flax would take a bare array, such as a table of positions, for a static value.
    nnx.register_data_type(type(jnp.zeros(1)))
    return network(*sizes, rngs=rngs, **options)


def _is_network(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, nnx.Module)
