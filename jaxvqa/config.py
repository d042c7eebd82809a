"""Loads a config by path or by name, and applies overrides."""

import ast
import importlib.resources
import os
import runpy
from collections.abc import Mapping
from pathlib import Path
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

    `overrides` maps dotted keys to values, or to text as it would be typed on a command line.
    """
    path = Path(name)
    if not path.is_file():
        shipped = shipped_configs()
        if str(name) not in shipped:
            raise InputError(
                f"no config file or name {str(name)!r}{did_you_mean(path.stem, shipped)}"
            )
        path = shipped[str(name)]
    try:
        config = runpy.run_path(str(path))["get_config"]()
        config.unlock().name = path.stem
    except Exception as error:  # the file is the user's own code
        raise InputError(f"{path}: get_config() failed: {type(error).__name__}: {error}") from error
    for key, value in (overrides or {}).items():
        _override(config, key, value)
    return config.lock()


def config_from_json(stored: Mapping[str, Any]) -> ConfigDict:
    """A config as a workdir or a weights file holds it."""
    return ConfigDict(
        {k: config_from_json(v) if isinstance(v, dict) else _tuples(v) for k, v in stored.items()}
    )


def _keys(config: ConfigDict, prefix: str = "") -> list[str]:
    keys: list[str] = []
    for key, value in config.items():
        keys += _keys(value, f"{prefix}{key}.") if isinstance(value, ConfigDict) else [prefix + key]
    return keys


def _override(config: ConfigDict, key: str, value: Any) -> None:
    if key not in (keys := _keys(config)):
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
    except (SyntaxError, ValueError):
        words = [word.strip("()[] ") for word in text.split(",")]
        return tuple(filter(None, words)) if len(words) > 1 else words[0]


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value
