"""The models of a comparison: other people's predictions, and our own checkpoints."""

import glob
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from jaxvqa.errors import InputError
from jaxvqa.storage.files import PathLike

Models = Sequence[PathLike] | Mapping[str, PathLike | Sequence[PathLike]]


def is_checkpoint(path: Path) -> bool:
    return path.suffix == ".safetensors" or (path / "checkpoints").is_dir()


def seeds_by_model(models: Models) -> dict[str, list[Path]]:
    """Each model's files, one for each seed.

    In a sequence, "NAME=FILE" adds a seed to that model. Any other file is a model of its own,
    named by its stem; namesakes, by their folders too.
    """
    if isinstance(models, Mapping):
        given = [(name, each) for name, files in models.items() for each in _listed(name, files)]
    else:
        given = [_name_and_file(os.fspath(each)) for each in models]
    if not given:
        raise InputError("name at least one predictions file or workdir")
    files = [(name, path) for name, pattern in given for path in _matches(os.fspath(pattern))]
    resolved = [path.resolve() for _, path in files]
    for place, (_, path) in enumerate(files):
        if resolved[place] in resolved[:place]:
            raise InputError(f"{path} is named twice")
    unnamed = [path for name, path in files if not name]
    stems, seeds = dict(zip(unnamed, _names(unnamed), strict=True)), defaultdict(list)
    for path, stem in stems.items():
        if stem in dict(files):
            raise InputError(
                f"{path} would be called {stem} too; if it is a seed, write {stem}={path}"
            )
    for name, path in files:
        seeds[name or stems[path]].append(path)
    return dict(seeds)


def _listed(name: str, files: PathLike | Sequence[PathLike]) -> Sequence[PathLike]:
    if not files:
        raise InputError(f"{name} has no predictions file or workdir")
    return [files] if isinstance(files, str | os.PathLike) else files


def _name_and_file(argument: str) -> tuple[str, PathLike]:
    """Both may hold a "=", as in "lr=0.1=runs/lr=0.1/answers.jsonl"."""
    readings = [(argument[:at], argument[at + 1 :]) for at, c in enumerate(argument) if c == "="]
    existing = (each for each in [("", argument), *readings] if _expanded(each[1]))
    return next(existing, readings[0] if readings and readings[0][1] else ("", argument))


def _matches(pattern: str) -> list[Path]:
    if not (found := _expanded(pattern)):
        raise InputError(f"{pattern}: no such predictions file or workdir")
    return found


def _expanded(pattern: str) -> list[Path]:
    """A shell leaves the "~" and the wildcards of "NAME=~/runs/*.jsonl" as they are."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 - `Path` fails on an unknown user
    found = glob.glob(glob.escape(pattern)) or glob.glob(pattern)  # noqa: PTH207
    return sorted(map(Path, found))


def _names(paths: Sequence[Path]) -> list[str]:
    def candidates(path: Path) -> list[str]:
        parts = (path.resolve() if path.name in ("", "..") else path.absolute()).parts
        stem = parts[-1] if path.is_dir() else path.stem
        return [stem, *("/".join(parts[-count:]) for count in range(1, len(parts) + 1))]

    every = [candidates(path) for path in paths]
    return [
        next((name for name in own if sum(name in other for other in every) == 1), own[-1])
        for own in every
    ]
