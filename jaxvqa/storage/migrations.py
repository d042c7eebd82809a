"""Brings what earlier versions stored up to date."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxvqa.config import flattened, folder_name

Json = dict[str, Any]
# Keys of `config.data` that a stored config may lack, each with the value that its run had.
_LATER_DATA: Json = dict.fromkeys(("in_memory", "balanced", "divergent", "order_matters"), False)
_LATER_DATA |= {"test_templates": "", "depths": [0, 1, 2, 3], "world": "clevr"}


def current_config(config: Mapping[str, Any]) -> Json:
    data = config.get("data", {})
    return {**config, "data": _LATER_DATA | data} if "family" in data else dict(config)


def comparable_config(config: Mapping[str, Any]) -> Json:
    """The flat keys that decide whether a config is a stored run's, in either's spelling."""
    flat = {"model.tokenizer": "plain", "model.world_words": True} | flattened(
        current_config(config)
    )
    if flat.get("data.templates"):  # they replace the family, whose default has changed
        flat["data.family"] = "unused"
    return flat | {"name": folder_name(config.get("name", ""))}


def current_model(about: Mapping[str, Any]) -> Json:
    """The "config", "metadata" and "probe" of a checkpoint or a weights file."""
    metadata = dict(about["metadata"])
    if "blueprint" in metadata:
        metadata["blueprint"] = {"frozen": None, "native_positions": None} | metadata["blueprint"]
    config = current_config(about["config"])
    return {"config": config, "metadata": metadata, "probe": about.get("probe")}


def current_checkpoint(about: Mapping[str, Any], workdir: Path) -> Json:
    # Before version 3: only a run's last save lacks the optimiser, and results come after it.
    finished = "optimizer" not in about["checksums"] or (workdir / "results.json").exists()
    return {"finished": finished, **about, **current_model(about)}


def named_optimizer_state(arrays: Json, names: Sequence[str]) -> Json:
    """Version 1 numbers the optimiser's arrays, in the order of their names."""
    if arrays.keys() == set(map(str, range(len(names)))):
        return {name: arrays[str(place)] for place, name in enumerate(names)}
    return arrays
