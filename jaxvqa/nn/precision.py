"""Which floating-point type matrix products use."""

import re
from pathlib import Path
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array

from jaxvqa.errors import InputError

DTYPES = ("auto", "float32", "bfloat16")
Model = TypeVar("Model", bound=nnx.Module)


def training_dtype(name: str) -> str:
    if name not in DTYPES:
        raise InputError(f"config.model.dtype is {name!r}, not one of {', '.join(DTYPES)}")
    if name != "auto":
        return name
    return "bfloat16" if has_bfloat16(jax.devices()[0]) else "float32"


def has_bfloat16(device: Any) -> bool:
    """Of accelerators, NVIDIA's before Ampere only emulate it. The T4 is one of them."""
    capability = re.fullmatch(r"(\d+)\.\d+", str(getattr(device, "compute_capability", "")))
    return device.platform != "cpu" and not (capability and int(capability[1]) < 8)


def fastest_dtype(name: str) -> str:
    """Where large products are most of the work, bfloat16 also pays on a processor that has it."""
    pays = name == "auto" and jax.default_backend() == "cpu" and cpu_has_bfloat16()
    return "bfloat16" if pays else training_dtype(name)


def cpu_has_bfloat16() -> bool:
    cpuinfo = Path("/proc/cpuinfo")
    return cpuinfo.exists() and bool(re.search(r"\b(avx512|amx)_bf16\b", cpuinfo.read_text()))


def product_options(dtype: DTypeLike) -> dict[str, Any]:
    """Arguments of a linear layer. XLA's CPU kernels are fast in bfloat16 only with float32 out."""
    on_cpu = jax.default_backend() == "cpu"
    return {"dtype": dtype, "preferred_element_type": jnp.float32 if on_cpu else None}


def round_kernels(model: Model) -> Model:
    """Stores each kernel in the type of its product. A layer would round it anew in every call."""
    for _, layer in nnx.iter_graph(model):
        if isinstance(layer, nnx.Linear | nnx.LinearGeneral) and layer.dtype is not None:
            layer.kernel = nnx.Param(layer.kernel[...].astype(layer.dtype))
    return model


def product(x: Array, kernel: Array, dtype: DTypeLike) -> Array:
    """`x @ kernel` in float32, from factors that are rounded to `dtype`, forward and backward."""
    rows = _product(jnp.dtype(dtype), x.reshape(-1, x.shape[-1]), kernel)
    return rows.reshape(*x.shape[:-1], -1)


def transposed(matrix: Array) -> Array:
    """Really transposed: folded into a product, it would send XLA to a slower CPU kernel."""
    return jax.lax.optimization_barrier(matrix.T)


def _dot(dtype: DTypeLike, x: Array, y: Array) -> Array:
    return jnp.dot(x.astype(dtype), y.astype(dtype), preferred_element_type=jnp.float32)


def _backward(dtype: DTypeLike, factors: tuple[Array, Array], cotangent: Array) -> tuple:
    """Autodiff would multiply by the float32 cotangent, and so in float32."""
    x, kernel = factors
    d_x = _dot(dtype, cotangent, transposed(kernel.astype(dtype)))
    d_kernel = _dot(dtype, transposed(x.astype(dtype)), cotangent)
    return d_x.astype(x.dtype), d_kernel.astype(kernel.dtype)


_product = jax.custom_vjp(_dot, nondiff_argnums=(0,))
_product.defvjp(lambda dtype, x, kernel: (_dot(dtype, x, kernel), (x, kernel)), _backward)
