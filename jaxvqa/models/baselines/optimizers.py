"""The optimiser of the neural baselines, from the `train` section of a config."""

from collections.abc import Mapping
from typing import Any

import optax

from jaxvqa.errors import InputError
from jaxvqa.nn.parameters import Params

OPTIMIZERS = ("adamw", "muon")
_HIDDEN = ("backbone.", "head.fusion.")
_ADAM_UPDATE_RMS = 0.2  # scaled to this, Muon can share Adam's learning rate


def make_optimizer(settings: Mapping[str, Any], updates: int) -> optax.GradientTransformation:
    """Warms up, then decays linearly to 0. An update takes `accumulation` gradients."""
    if (name := settings["optimizer"]) not in OPTIMIZERS:
        raise InputError(f"config.train.optimizer is {name!r}, not one of {', '.join(OPTIMIZERS)}")
    peak, warmup = settings["learning_rate"], int(settings["warmup"] * updates)
    rate = optax.join_schedules(
        [optax.linear_schedule(0, peak, warmup), optax.linear_schedule(peak, 0, updates - warmup)],
        [warmup],
    )
    (b1, b2), decay = settings["betas"], settings["weight_decay"]
    if name == "adamw":
        inner = optax.adamw(rate, b1, b2, weight_decay=decay, mask=_matrices)
    else:
        inner = optax.contrib.muon(
            rate,
            weight_decay=decay,
            adam_b1=b1,
            adam_b2=b2,
            muon_weight_dimension_numbers=_hidden_kernels,
            consistent_rms=_ADAM_UPDATE_RMS,
        )
    optimizer = optax.chain(inner, optax.masked(optax.scale(settings["head_rate_factor"]), _head))
    if settings["accumulation"] == 1:
        return optimizer
    return optax.MultiSteps(optimizer, settings["accumulation"]).gradient_transformation()


def _head(params: Params) -> dict[str, bool]:
    return {name: name.startswith("head.") for name in params}


def _matrices(params: Params) -> dict[str, bool]:
    """Biases and the scales of normalisation are not decayed."""
    return {name: array.ndim > 1 for name, array in params.items()}


def _hidden_kernels(params: Params) -> dict[str, Any]:
    """Muon's parameters, with the axes that each one sums over. Adam takes the others."""
    return {
        name: optax.contrib.MuonDimensionNumbers(tuple(range(array.ndim - 1)), -1)
        if name.startswith(_HIDDEN) and name.endswith(".kernel") and hasattr(array, "ndim")
        else None
        for name, array in params.items()
    }
