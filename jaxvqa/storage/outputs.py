"""The check that every output goes through before any work is done."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from jaxvqa.errors import InputError
from jaxvqa.storage.files import IMAGE_SUFFIXES, PathLike, read_json

MANIFEST = "manifest.json"  # of a benchmark
RUN_OUTPUTS = ("checkpoints", "metrics.jsonl", "results.json")  # of a workdir, with config.json
_Paths = Iterable[PathLike | None]


def check_outputs(outputs: _Paths, inputs: _Paths, workdir: PathLike | None = None) -> None:
    """Refuses output files that would replace an input, or one another.

    Code, and the files of any benchmark or workdir, count as inputs whether or not they are named.
    `workdir` is one that is yet to be made.
    """
    read = [Path(path).resolve() for path in inputs if path]
    written: list[Path] = []
    for output in filter(None, outputs):
        path = Path(output).resolve()
        if path in written:
            raise InputError(f"{output}: two outputs cannot share one path")
        if path.is_dir():
            raise InputError(f"{output}: a file is to be written here, and this is a folder")
        if what := _input_at(path, read) or _owner_of(path, workdir and Path(workdir).resolve()):
            raise InputError(f"{output}: this output would overwrite {what}")
        written.append(path)


def _input_at(path: Path, inputs: list[Path]) -> str | None:
    if not path.exists():
        return None
    if path.suffix == ".py":
        return "a Python file"
    for source in filter(Path.exists, inputs):
        if path.samefile(source) or (source in path.parents and _is_read_from(source, path)):
            return "an input"
    return None


def _is_read_from(folder: Path, file: Path) -> bool:
    """Outputs may lie beside images, or in a benchmark or workdir. Other folders are all input."""
    if _listed_files(folder) or _is_workdir(folder):
        return False
    has_images = any(path.suffix.lower() in IMAGE_SUFFIXES for path in folder.rglob("*"))
    return file.suffix.lower() in IMAGE_SUFFIXES or not has_images


def _owner_of(path: Path, workdir: object) -> str | None:
    for folder in path.parents:
        name = path.relative_to(folder)
        if name.as_posix() in _listed_files(folder):
            return f"a file of the benchmark {folder}"
        is_of_a_run = name.parts[0] in (*RUN_OUTPUTS, "config.json")
        if is_of_a_run and (folder == workdir or _is_workdir(folder)):
            return f"a file of the workdir {folder}"
    return None


def _is_workdir(folder: Path) -> bool:
    return (folder / "config.json").is_file() and (folder / "checkpoints").is_dir()


def _listed_files(folder: Path) -> set[str]:
    with contextlib.suppress(InputError, KeyError, TypeError):
        if (manifest := read_json(folder / MANIFEST))["generator"] == "jaxvqa":
            return {MANIFEST, *manifest["files"]}
    return set()
