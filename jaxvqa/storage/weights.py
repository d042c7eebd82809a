"""A trained model with everything needed to use it, from a workdir or from one file."""

import dataclasses
import hashlib
import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors
import safetensors.numpy

from jaxvqa.errors import InputError, UnfinishedRun
from jaxvqa.storage.files import PathLike, atomic_path
from jaxvqa.storage.formats import FORMAT_VERSION, check_format
from jaxvqa.storage.migrations import current_model

if TYPE_CHECKING:
    from jaxvqa.storage.checkpoints import Checkpoint

PRETRAINED = Path(__file__).parents[1] / "pretrained"
SHIPPED_PARSER = PRETRAINED / "parser.safetensors"
SHIPPED = "shipped"  # how a flag or a config names that


@dataclasses.dataclass(frozen=True)
class Weights:
    config: dict[str, Any]
    metadata: dict[str, Any]  # what the task derived from its data, such as the vocabulary
    params: dict[str, Any]
    probe: dict[str, Any] | None = None  # what a user's network gave on a fixed input
    stopped_at: int | None = None  # the step, if training has not finished


def load_weights(path: PathLike) -> Weights:
    """Reads the latest checkpoint of a workdir, or a file written by `export_weights`."""
    weights = _read_file(path) if Path(path).is_file() else _read_workdir(Path(path))
    if weights.stopped_at is not None:
        note = f"{path} is unfinished: its training stopped at step {weights.stopped_at}."
        warnings.warn(f"{note} Run `jaxvqa train` again to finish it.", UnfinishedRun, stacklevel=2)
    return weights


def shipped_parser(for_photographs: bool) -> Path:
    return PRETRAINED / "photograph_parser.safetensors" if for_photographs else SHIPPED_PARSER


def load_named_weights(name: PathLike, for_photographs: bool = False) -> Weights:
    return load_weights(shipped_parser(for_photographs) if name == SHIPPED else name)


def digest_of(weights: Weights) -> str:
    """The same for a workdir and for its exported file."""
    return _checksum("", {name: np.asarray(array) for name, array in weights.params.items()})[:16]


def _read_workdir(path: Path) -> Weights:
    from jaxvqa.storage import checkpoints  # Orbax is slow to import

    if not path.is_dir():
        raise InputError(f"{path}: no such workdir")
    if (saved := checkpoints.latest(path)) is None:
        raise InputError(f"{path}: the workdir holds no checkpoint; run `jaxvqa train` first")
    return weights_of(saved)


def weights_of(saved: "Checkpoint") -> Weights:
    stopped_at = None if saved.finished else saved.progress["step"]
    return Weights(saved.config, saved.metadata, saved.load("params"), saved.probe, stopped_at)


def export_weights(weights: Weights, path: PathLike) -> None:
    """Writes one safetensors file, without the optimiser's state."""
    arrays = {name: np.asarray(array, order="C") for name, array in weights.params.items()}
    about = {"format": FORMAT_VERSION, "config": weights.config, "metadata": weights.metadata}
    text = json.dumps(about | {"probe": weights.probe, "stopped_at": weights.stopped_at})
    header = {"jaxvqa": text, "sha256": _checksum(text, arrays)}
    with atomic_path(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(arrays, header))


def _checksum(about: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(about.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _read_file(path: PathLike) -> Weights:
    try:
        with safetensors.safe_open(str(path), "numpy") as file:
            about = json.loads((header := file.metadata())["jaxvqa"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: damaged, or not a file of jaxvqa weights ({error})") from error
    check_format(about.get("format"), path)
    if "sha256" in header and header["sha256"] != _checksum(header["jaxvqa"], arrays):
        raise InputError(f"{path}: damaged, since it fails its checksum; copy or export it again")
    params = {k: v.astype(np.float32) if v.dtype == np.float16 else v for k, v in arrays.items()}
    return Weights(params=params, stopped_at=about.get("stopped_at"), **current_model(about))
