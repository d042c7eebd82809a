"""Loads a config by path or by name, and applies overrides."""

import ast
import contextlib
import importlib
import importlib.resources
import json
import os
import re
import runpy
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from ml_collections import ConfigDict

from jaxvqa.errors import InputError, did_you_mean


def shipped_configs() -> dict[str, Path]:
    folder = Path(str(importlib.resources.files("jaxvqa.configs")))
    paths = sorted(folder.glob("*.py"))
    return {path.stem: path for path in paths if not path.stem.endswith(("base", "__"))}


def load_config(
    name: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> ConfigDict:
    """The config of a file or a shipped name, such as "nsvqa_3hop".

    With "FILE:ARGUMENT", the file's `get_config` is given the argument. For a shipped name,
    "NAME_SPLIT" is "NAME:SPLIT". `overrides` maps dotted keys to values, or to text as it would
    be typed on a command line. Its key "init" names a trained parser to start from.
    """
    path, arguments, config_name = find_config(name)
    with running(path) as (names, _):
        config = names["get_config"](*arguments)
        config.unlock().name = config_name
    overrides = dict(overrides or {})
    if source := overrides.pop("init", None):
        is_own = path not in shipped_configs().values()
        start_from = importlib.import_module("jaxvqa.configs.init_base").start_from
        start_from(config, source, is_own, overrides.get("data.world"))
    if "world" in config.get("data", {}):
        worlds = importlib.import_module("jaxvqa.configs.world_base")
        worlds.set_world(config.data, overrides.pop("data.world", config.data.world), overrides)
    elif "data.world" in overrides:
        raise InputError(
            f"the config {config_name} takes no world; a scene encoder is CLEVR's alone"
        )
    for key, value in overrides.items():
        _override(config, key, value)
    return config.lock()


def find_config(name: str | os.PathLike[str], *folders: Path) -> tuple[Path, list[str], str]:
    """A config's file, which may also be in one of `folders`, any argument, and the run's name."""
    shipped, parts = shipped_configs(), str(name).split(":")
    for count in range(len(parts), 0, -1):  # a path may have colons too
        file, rest = ":".join(parts[:count]), parts[count:]
        for path in (Path(file), *(folder / file for folder in folders), shipped.get(file)):
            if path and path.is_file():
                return path, [":".join(rest)] if rest else [], ":".join([path.stem, *rest])
    stem = Path(parts[0]).stem
    family = max((each for each in shipped if stem.startswith(f"{each}_")), key=len, default=None)
    if family and stem == name:
        return shipped[family], [stem.removeprefix(f"{family}_")], stem
    hint = f" (did you mean {stem!r}?)" if family else did_you_mean(stem, shipped)
    raise InputError(f"no config file or name {str(name)!r}{hint}")


@contextlib.contextmanager
def running(path: Path) -> Iterator[tuple[dict[str, Any], list[ModuleType]]]:
    """Runs a user's file, and gives its names and the modules that it imports from beside it.

    Those are forgotten afterwards, so that another folder's `model.py` is not taken for this one's.
    """
    folder, known = path.resolve().parent, set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        yield runpy.run_path(str(path)), list(_beside(folder).values())
    except InputError:
        raise
    except Exception as error:  # the file is the user's own code
        raise InputError(f"{path} failed: {type(error).__name__}: {error}") from error
    finally:
        for name in _beside(folder).keys() - known:
            del sys.modules[name]
        sys.path.remove(str(folder))


def _beside(folder: Path) -> dict[str, ModuleType]:
    packages = {name: name.partition(".")[0] for name in sys.modules}
    found = {
        package
        for name, package in packages.items()
        if str(getattr(sys.modules[name], "__dict__", {}).get("__file__")).startswith(
            (f"{folder}{os.sep}{package}.", f"{folder}{os.sep}{package}{os.sep}")
        )
    } - {"jaxvqa", "data_pipelines"}
    return {name: sys.modules[name] for name, package in packages.items() if package in found}


def as_json(value: Any) -> Any:
    """The value as it reads back from a file: lists for tuples, a class or a world by its name."""

    def named(item: Any) -> str:
        if isinstance(item, type):
            return item.__name__
        if hasattr(item, "attribute_of"):  # a `World`, which this layer may not import
            return item.name
        raise InputError(f"a config holds text, numbers, tuples and a network, not {item!r}")

    return json.loads(json.dumps(value, default=named))


def folder_name(name: str) -> str:
    """A config's name in a form that every file system takes."""
    return re.sub(r"[:/\\]", "_", name)


def config_from_json(stored: Mapping[str, Any]) -> ConfigDict:
    """A config as a workdir or a weights file holds it."""
    return ConfigDict(
        {k: config_from_json(v) if isinstance(v, dict) else _tuples(v) for k, v in stored.items()}
    )


def flattened(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The values under their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        nested = isinstance(value, Mapping | ConfigDict)
        flat |= flattened(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat


def check_at_least(config: ConfigDict, least: int, *keys: str) -> None:
    for key in keys:
        if config[key] < least:
            raise InputError(f"config.{key} must be at least {least}, not {config[key]}")


def _override(config: ConfigDict, key: str, value: Any) -> None:
    if key not in (keys := flattened(config)):
        same_leaf = [k for k in keys if k.endswith(f".{key}")]
        hint = f" (did you mean {same_leaf[0]!r}?)" if same_leaf else did_you_mean(key, keys)
        raise InputError(f"the config has no key {key!r}{hint}")
    old = config[key]
    new = _literal(value) if isinstance(value, str) and not isinstance(old, str) else value
    if isinstance(old, tuple):
        new = _tuples(new) if isinstance(new, list | tuple) else (new,)
    elif isinstance(old, float) and type(new) is int:
        new = float(new)
    if old is not None and type(new) is not type(old):
        raise InputError(f"config.{key} takes {type(old).__name__} values, like {old!r}: {value!r}")
    config.update_from_flattened_dict({key: new})


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        inner = text.strip()[1:-1] if text.strip().startswith(("(", "[")) else text
        words = [word.strip("() ") for word in inner.split(",")]
        return tuple(filter(None, words)) if len(words) > 1 else words[0]


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value
