"""The models of a comparison: other people's predictions, and our own checkpoints."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from jaxvqa.errors import InputError
from jaxvqa.storage.files import PathLike


@dataclasses.dataclass(frozen=True)
class ComparedModel:
    name: str
    path: Path

    @property
    def is_checkpoint(self) -> bool:
        return self.path.suffix == ".safetensors" or (self.path / "checkpoints").is_dir()


def compared_models(models: Sequence[PathLike] | Mapping[str, PathLike]) -> list[ComparedModel]:
    """Unless they come with names, each is named by its stem; namesakes, by their folders too."""
    paths = [Path(each) for each in (models.values() if isinstance(models, Mapping) else models)]
    if not paths:
        raise InputError("name at least one predictions file or workdir")
    resolved = [path.resolve() for path in paths]
    for place, path in enumerate(paths):
        if not path.exists():
            raise InputError(f"{path}: no such predictions file or workdir")
        if resolved[place] in resolved[:place]:
            raise InputError(f"{path} is named twice")
    names = list(models) if isinstance(models, Mapping) else _names(paths)
    return [ComparedModel(name, path) for name, path in zip(names, paths, strict=True)]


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
