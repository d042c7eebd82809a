from types import SimpleNamespace

import jax
import numpy as np
import pytest

from jaxvqa.nn.precision import has_bfloat16, product


@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-5), ("bfloat16", 0.1)])
def test_a_product_and_its_gradients_are_numpys(dtype, error):
    rng = np.random.default_rng(0)
    x, kernel, back = (rng.normal(size=s).astype("f") for s in [(2, 3, 4), (4, 5), (2, 3, 5)])
    found, pullback = jax.vjp(lambda x, kernel: product(x, kernel, dtype), x, kernel)
    expected = x @ kernel, back @ kernel.T, np.einsum("abi,abo->io", x, back)
    for ours, exact in zip((found, *pullback(back)), expected, strict=True):
        assert ours.dtype == np.float32
        assert error / 1000 * (dtype == "bfloat16") <= np.abs(ours - exact).max() < error


@pytest.mark.parametrize(
    ("capability", "expected"), [("7.5", False), ("8.0", True), ("12.0", True)]
)
def test_bfloat16_is_for_gpus_from_ampere_on(capability, expected):
    assert has_bfloat16(SimpleNamespace(platform="gpu", compute_capability=capability)) == expected
