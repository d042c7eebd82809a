import numpy as np
from flax import nnx

from jaxvqa.nn.whitening import Whitening


def test_each_position_is_centred_and_strong_directions_are_evened_out():
    rng = np.random.default_rng(0)
    turn, _ = np.linalg.qr(rng.normal(size=(5, 5)))
    spreads = np.array([10, 5, 1, 0.1, 0.1])
    sample = (rng.normal(size=(4000, 3, 5)) * spreads) @ turn + rng.normal(0, 50, (3, 5))
    whitening = Whitening(3, 5, 3, nnx.Rngs(0))
    whitening.fit(sample.astype(np.float16))
    white = np.asarray(whitening(sample))
    np.testing.assert_allclose(white.mean(0), 0, atol=0.01)
    variances = [100 / 103, 25 / 28, 1 / 4]  # the floor is 3% of the largest
    np.testing.assert_allclose(np.cov(white.reshape(-1, 3).T), np.diag(variances), atol=0.02)


def test_a_sample_without_variance_gives_finite_values():
    whitening = Whitening(1, 4, 4, nnx.Rngs(0))
    whitening.fit(np.ones((8, 1, 4), np.float16))
    assert np.isfinite(whitening(np.zeros((2, 3, 4)))).all()
