"""Checkpoints in transformers' format: finding their files and filling a Flax model from them.

transformers is imported where it is used: that takes seconds, and brings in torch if installed.
"""

import dataclasses
import hashlib
import importlib.util
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import huggingface_hub
import jax
import numpy as np
import safetensors
import tokenizers
from flax import nnx

from jaxvqa.errors import InputError
from jaxvqa.storage.digests import content_digest
from jaxvqa.storage.files import file_digest, read_bytes, read_json

if TYPE_CHECKING:
    from transformers import PreTrainedConfig

_WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_VOCABULARY_FILES = ("tokenizer.json", "vocab.json", "vocab.txt")
# A whole processor saved by transformers 5 nests the image processor in the second file.
_PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")


@dataclasses.dataclass(frozen=True)
class HubCheckpoint:
    """A folder written by `save_pretrained`, or the name of one on the Hugging Face hub."""

    source: str
    revision: str | None = None  # a commit on the hub, whose files need no network once fetched

    def config(self, model_type: str) -> "PreTrainedConfig":
        import transformers

        path = self._file("config.json")
        fields = _read_object(path)
        if fields.get("model_type") != model_type:
            raise InputError(
                f"{path}: model_type is {fields.get('model_type')!r}, not {model_type!r}"
            )
        try:
            return transformers.CONFIG_MAPPING[model_type].from_dict(fields)
        except Exception as error:  # its validators have no base class in common
            raise InputError(f"{path}: {error}") from error

    def tokenizer(self) -> tokenizers.Tokenizer:
        """The checkpoint's tokenizer, without any truncation or padding that was saved with it."""
        import transformers

        # Without a vocabulary, transformers makes a tokenizer that knows no words, and is silent.
        path = self._file(*_VOCABULARY_FILES)
        try:
            reader = (self._fields().get("model_type"), path.name)
            if reader == ("siglip", "tokenizer.json"):
                # transformers would read another file, with the sentencepiece package.
                tokenizer = tokenizers.Tokenizer.from_file(str(path))
            else:
                if reader == ("owlvit", "vocab.json"):  # `AutoTokenizer` would ask the hub again
                    wrapper = transformers.CLIPTokenizer(str(path), str(self._file("merges.txt")))
                else:
                    source = self._folder() or self.source
                    wrapper = transformers.AutoTokenizer.from_pretrained(
                        source, revision=self.revision
                    )
                tokenizer = tokenizers.Tokenizer.from_str(wrapper.backend_tokenizer.to_str())
        except InputError:
            raise
        except Exception as error:  # the Rust tokenizers raise Exception itself
            raise InputError(f"{self.source}: cannot read the tokenizer: {error}") from error
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer

    def image_processor(self) -> dict[str, Any]:
        """The settings of the checkpoint's image processor."""
        fields = _read_object(self._file(*_PROCESSOR_FILES))
        return fields.get("image_processor", fields)

    def weight_files(self) -> list[Path]:
        """Fetches them, and refuses now what could not be read later."""
        paths = [path := self._file(*_WEIGHT_FILES)]
        if path.suffix == ".json":
            shards = sorted(set(_read_object(path).get("weight_map", {}).values()))
            paths = list(map(self._file, shards))
        for path in paths:
            _check_readable(path)
        return paths

    def digest(self) -> str:
        digests = map(file_digest, self.weight_files())
        return hashlib.sha256(" ".join(digests).encode()).hexdigest()

    def whole_digest(self) -> str:
        """Unlike `digest`, of the architecture, the vocabulary and the image processor too."""
        others = [("config.json",), _VOCABULARY_FILES, _PROCESSOR_FILES]
        return content_digest([*self.weight_files(), *(self._file(*names) for names in others)])

    def tensors(self, skip: str = "") -> dict[str, np.ndarray]:
        """The weights, but for those whose names match `skip`."""
        return {k: v for path in self.weight_files() for k, v in _read_tensors(path, skip).items()}

    def _fields(self) -> dict[str, Any]:
        return _read_object(self._file("config.json"))

    def _folder(self) -> Path | None:
        folder = Path(self.source).expanduser()
        if folder.is_file():
            raise InputError(f"{folder} is a file; give the folder that holds it and config.json")
        return folder if folder.is_dir() else None

    def _file(self, *names: str) -> Path:
        """The first of `names` that the checkpoint has."""
        if folder := self._folder():
            for name in names:
                if (folder / name).is_file():
                    return folder / name
            raise InputError(f"{folder}: has no {' or '.join(names)}")
        for name in names if self.revision else ():
            cached = huggingface_hub.try_to_load_from_cache(self.source, name, None, self.revision)
            if isinstance(cached, str):
                return Path(cached)
        for name in names:
            try:
                return Path(
                    huggingface_hub.hf_hub_download(self.source, name, revision=self.revision)
                )
            except huggingface_hub.errors.HFValidationError as error:
                raise InputError(f"{self.source}: no such folder, and not a hub name") from error
            except huggingface_hub.errors.EntryNotFoundError as error:
                cause = error.__cause__ or error  # offline, a later name may be in the cache
            except Exception as error:  # the hub's errors and those of its HTTP library
                cause = error
                break
        failure = (
            f"{' or '.join(names)} could not be fetched from the Hugging Face hub "
            f"({' '.join(str(cause).split())})"
        )
        if self.revision:
            raise InputError(
                f"{self.source}: {failure}. Run `hf download {self.source} --revision "
                f"{self.revision} --cache-dir DIR` on a machine that reaches the hub, and copy "
                f"what DIR holds into {huggingface_hub.constants.HF_HUB_CACHE} here."
            ) from cause
        raise InputError(
            f"{self.source}: no such folder, and {failure}. Check the name; or run "
            f"`hf download {self.source} --local-dir DIR` on a machine that reaches the hub, "
            "copy DIR here and pass --config.model.pretrained=DIR. The *_small_* configs need "
            "no download."
        ) from cause


def _read_object(path: Path) -> dict[str, Any]:
    if not isinstance(fields := read_json(path), dict):
        raise InputError(f"{path}: not a JSON object")
    return fields


def _check_readable(path: Path) -> None:
    if read_bytes(path, 64).startswith(b"version https://git-lfs"):
        raise InputError(f"{path}: a Git LFS pointer, not the weights; run `git lfs pull`")
    if path.suffix == ".safetensors":
        try:
            safetensors.safe_open(str(path), "numpy")
        except safetensors.SafetensorError as error:
            raise InputError(f"{path}: damaged or cut off ({error}); fetch it again") from error
    elif not importlib.util.find_spec("torch"):
        raise InputError(
            f"{path}: reading this format needs PyTorch; run `pip install torch` "
            "(its CPU build is enough), or save the checkpoint as safetensors"
        )


def _read_tensors(path: Path, skip: str) -> dict[str, np.ndarray]:
    def wanted(names: Iterable[str]) -> list[str]:
        return [name for name in names if not re.fullmatch(skip, name)]

    if path.suffix == ".safetensors":
        with safetensors.safe_open(str(path), "numpy") as file:
            return {name: file.get_tensor(name) for name in wanted(file.keys())}
    import torch

    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        return {name: state[name].detach().float().numpy() for name in wanted(state)}
    except Exception as error:  # unpickling fails in many ways
        raise InputError(
            f"{path}: damaged, cut off, or holds more than tensors ({type(error).__name__}); "
            "fetch it again"
        ) from error


@dataclasses.dataclass(frozen=True)
class TensorNames:
    """How transformers names the parameters of one of our models."""

    renames: tuple[tuple[str, str], ...]  # substitutions in a dotted path, applied in order
    unused: str = ""  # matches the tensors that a checkpoint may hold and we have no use for
    prefix: str = ""  # what a model with a head puts before its backbone's names
    prepare: Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]] = dict  # splits packed ones

    def of(self, path: tuple[Any, ...]) -> str:
        name = re.sub(r"\.(kernel|scale|embedding)$", ".weight", ".".join(map(str, path)))
        for pattern, replacement in self.renames:
            name = re.sub(pattern, replacement, name)
        return name

    def of_part(self, attribute: str, prefix: str) -> "TensorNames":
        """The names of one submodule alone, whose tensors begin with `prefix`."""
        renames = ((r"^", f"{attribute}."), *self.renames)
        return dataclasses.replace(self, renames=renames, unused=f"(?!{prefix}).*|{self.unused}")


def load_tensors(
    model: nnx.Module, tensors: Mapping[str, np.ndarray], names: TensorNames, source: str
) -> None:
    """Sets every parameter of `model`, or none: then one error lists all that does not fit."""
    left = names.prepare({name.removeprefix(names.prefix): each for name, each in tensors.items()})
    problems, found = [], []
    for path, parameter in nnx.iter_graph(model):
        if not isinstance(parameter, nnx.Param):
            continue
        name, shape = names.of(path), parameter.shape
        # PyTorch orders a kernel's axes (out, in, *space), and Flax (*space, in, out).
        axes = (*range(2, len(shape)), 1, 0) if path[-1] == "kernel" else range(len(shape))
        expected = tuple(shape[axis] for axis in np.argsort(axes))
        tensor = left.pop(name, None)
        if tensor is None:
            problems.append(f"missing: {name}")
        elif tensor.shape != expected:
            problems.append(f"misshapen: {name} is {tensor.shape}, not {expected}")
        elif not np.isfinite(tensor).all():
            problems.append(f"not finite: {name}")
        else:
            found.append((parameter, tensor.transpose(axes)))
    problems += [f"unexpected: {name}" for name in left if not re.fullmatch(names.unused, name)]
    if problems:
        listing = "".join(f"\n  {problem}" for problem in sorted(problems))
        raise InputError(f"{source}: the weights do not fit config.json:{listing}")
    for parameter, tensor in found:
        parameter.set_value(jax.device_put(tensor.astype(parameter.dtype, copy=False)))
