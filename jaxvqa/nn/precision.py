"""Which floating-point type matrix products use."""

import re
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxvqa.errors import InputError

DTYPES = ("auto", "float32", "bfloat16")


def training_dtype(name: str) -> str:
    if name not in DTYPES:
        raise InputError(f"config.model.dtype is {name!r}, not one of {', '.join(DTYPES)}")
    if name != "auto":
        return name
    return "float32" if jax.default_backend() == "cpu" else "bfloat16"


def inference_dtype(name: str) -> str:
    """For a large model that only runs forward, bfloat16 also pays on a processor that has it."""
    return "bfloat16" if name == "auto" and cpu_has_bfloat16() else training_dtype(name)


def cpu_has_bfloat16() -> bool:
    cpuinfo = Path("/proc/cpuinfo")
    return cpuinfo.exists() and bool(re.search(r"\b(avx512|amx)_bf16\b", cpuinfo.read_text()))


def product_options(dtype: DTypeLike) -> dict[str, Any]:
    """Arguments of a linear layer. XLA's CPU kernels are fast in bfloat16 only with float32 out."""
    on_cpu = jax.default_backend() == "cpu"
    return {"dtype": dtype, "preferred_element_type": jnp.float32 if on_cpu else None}
