"""A trained model with everything needed to use it, from a workdir or from one file."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from jaxvqa.errors import InputError
from jaxvqa.storage.files import PathLike, atomic_path
from jaxvqa.storage.formats import FORMAT_VERSION, check_format

PRETRAINED = Path(__file__).parents[1] / "pretrained"
SHIPPED_PARSER = PRETRAINED / "parser.safetensors"


@dataclasses.dataclass(frozen=True)
class Weights:
    config: dict[str, Any]
    metadata: dict[str, Any]  # what the task derived from its data, such as the vocabulary
    params: dict[str, Any]


def load_weights(path: PathLike) -> Weights:
    """Reads the latest checkpoint of a workdir, or a file written by `export_weights`."""
    if Path(path).is_file():
        return _read_file(path)
    from jaxvqa.storage import checkpoints  # Orbax is slow to import

    if not Path(path).is_dir():
        raise InputError(f"{path}: no such workdir")
    if (saved := checkpoints.latest(Path(path))) is None:
        raise InputError(f"{path}: the workdir holds no checkpoint; run `jaxvqa train` first")
    return Weights(saved.config, saved.metadata, saved.load("params"))


def export_weights(weights: Weights, path: PathLike, *, half_precision: bool = False) -> None:
    """Writes one safetensors file, without the optimiser's state."""
    arrays = {name: np.asarray(array, order="C") for name, array in weights.params.items()}
    if half_precision:
        arrays = {
            k: v.astype(np.float16) if v.dtype == np.float32 else v for k, v in arrays.items()
        }
    about = {"format": FORMAT_VERSION, "config": weights.config, "metadata": weights.metadata}
    text = json.dumps(about)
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
    return Weights(about["config"], about["metadata"], params)
