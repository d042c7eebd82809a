"""The world that a user names, and the world that a checkpoint or a benchmark holds."""

import dataclasses
import functools
import importlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxvqa.config import running
from jaxvqa.errors import InputError, did_you_mean, located
from jaxvqa.storage.files import PathLike, read_json
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.world import World, without_code

SHIPPED = ("clevr", "super_clevr", "gqa")
INFER = "infer"
WorldSource = World | PathLike


def load_world(source: WorldSource) -> World:
    """A shipped world by name, that of a JSON file, or that of a Python file's `get_world()`."""
    if isinstance(source, World):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a world is a name, a file or a jaxvqa.World, not {source!r}")
    if source in SHIPPED:
        return _shipped(str(source))
    if source == INFER:
        raise InputError("--world=infer takes the world from a file of scenes; pass --scenes")
    if not (path := Path(source)).is_file():
        hint = did_you_mean(str(source), SHIPPED) or f"; the shipped ones are {', '.join(SHIPPED)}"
        raise InputError(f"no world file or name {str(source)!r}{hint}")
    if path.suffix == ".py":
        return _from_python(path)
    record = read_json(path, unique_keys=True)
    with located(path):
        return with_code(_from_json(record, path.stem))


@functools.cache
def _shipped(name: str) -> World:
    return CLEVR if name == CLEVR.name else importlib.import_module(f".{name}", __package__).WORLD


def _from_python(path: Path) -> World:
    with running(path) as (names, _), located(path):
        if not isinstance(world := names.get("get_world", lambda: None)(), World):
            raise InputError("it needs a function get_world() that returns a jaxvqa.World")
        if world.name in ("world", *SHIPPED) and not _is_shipped(world):
            world = as_stored(dataclasses.replace(world, name=path.stem))
        operators_of(world)
        return world


def _from_json(record: Any, name: str) -> World:
    return CLEVR if (world := World.from_json(record, name)) == CLEVR else world


def as_stored(world: World) -> World:
    """Stored data finds a shipped world's code by its name, so no other world may have that."""
    if world.name in SHIPPED and not _is_shipped(world):
        return dataclasses.replace(world, name=f"own {world.name}")
    return world


def stored_world(record: Any) -> World:
    """From `World.to_json` or `World.text`; None stands for CLEVR's. No code is run."""
    if record is None:
        return CLEVR
    with located("the stored world"):
        try:
            world = _from_json(json.loads(record) if isinstance(record, str) else record, "world")
        except json.JSONDecodeError:
            raise InputError("it is damaged") from None
    return with_code(world) if world.name in SHIPPED else world


def with_code(stored: World, given: World | None = None) -> World:
    """A stored world, with the code that `given` has for its operators, which must be all."""
    given = given or (_shipped(stored.name) if stored.name in SHIPPED else None)
    if given and given.text == stored.text:
        return given
    if not stored.operators:
        return stored
    operators = {}
    for name, was in stored.operators.items():
        if not given or (now := given.operators.get(name)) is None:
            without_code(name)
        if (was.inputs, was.output, was.mutates) != (now.inputs, now.output, now.mutates):
            raise InputError(f"the operator {name!r} had other types when this was written")
        operators[name] = dataclasses.replace(was, apply=now.apply)
    hooks: Any = {key: getattr(given, key, None) for key in ("sample_fields", "check_fields")}
    return dataclasses.replace(stored, operators=operators, **hooks)


def world_of(config: Mapping[str, Any]) -> World:
    """Of a config that is about to run. A stored one's is `stored_world(config["world"])`."""
    return load_world(config.get("data", {}).get("world", CLEVR))


def is_shipped_or_data(world: World) -> bool:
    """Whether `World.text` says all that the world's examples depend on."""
    has_code = world.operators or world.sample_fields
    return not has_code or _is_shipped(world)


def _is_shipped(world: World) -> bool:
    return world.name in SHIPPED and world == _shipped(world.name)
