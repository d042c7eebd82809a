"""How a config changes when training starts from a trained parser, as with `--init=shipped`."""

import os
from pathlib import Path

from ml_collections import ConfigDict

from jaxvqa.config import config_from_json
from jaxvqa.errors import InputError
from jaxvqa.storage.weights import SHIPPED, Weights, digest_of, load_named_weights
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.worlds.loading import WorldSource, load_world, stored_world


def start_from(
    config: ConfigDict,
    source: str | os.PathLike[str],
    keep_schedule: bool,
    world: WorldSource | None,
) -> None:
    """The model and its world are then those of the weights. `world` is the data's, if given."""
    is_open = load_world(world or config.get("data", {}).get("world", CLEVR)).is_open
    weights = load_named_weights(source, for_photographs=is_open)
    _check_same_kind(config, weights, source)
    name = SHIPPED if source == SHIPPED else str(Path(source).resolve())
    config.init = ConfigDict({"weights": name, "sha256": digest_of(weights)})
    if "network" not in config.model:
        config.model = config_from_json(weights.config["model"])
    if "world" in weights.config and "world" in config.get("data", {}):
        del config.data.world
        config.data.world = stored_world(weights.config["world"])
    if config.model.get("name") == "chart" and not keep_schedule:
        # A schedule that starts from nothing would wipe out what the parser knows.
        gently = {"steps": 300, "learning_rate": 1e-3, "validate_every": 300}
        config.supervised.update(gently, programs=10**9, settle_steps=0)
        config.reinforce.update(gently, steps=0 if is_open else 150)
        config.validation_examples = 500


def _check_same_kind(config: ConfigDict, weights: Weights, source: object) -> None:
    if {config.get("task"), weights.config["task"]} != {"parser"}:
        raise InputError("--init is for parsers: both the config and the weights must be of one")
    ours, theirs = (each["model"].get("name", "own") for each in (config, weights.config))
    if ours != theirs:
        raise InputError(
            f"{source} holds the parser {theirs!r}, and the config names {ours!r}; pass a --config "
            "of the same kind"
        )
