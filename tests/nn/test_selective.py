import jax
import numpy as np
from flax import nnx

from jaxvqa.nn.selective import selectively


def test_all_rows_are_read_and_only_those_with_most_to_teach_are_learned():
    layer, rng = nnx.Linear(3, 2, rngs=nnx.Rngs(0)), np.random.default_rng(0)
    rows = rng.normal(size=(8, 3)).astype(np.float32)
    pulls = np.array([1, 9, 2, 1, 0, -7, 3, 1], np.float32)[:, None] * np.ones(2, np.float32)
    graph, state = nnx.split(layer)

    def read(state):
        return selectively(nnx.Linear.__call__, 0.25, nnx.merge(graph, state), rows)

    outputs, pull = jax.vjp(read, state)
    np.testing.assert_allclose(outputs, rows @ layer.kernel[...], rtol=1e-5)
    learned = pull(pulls)[0]["kernel"][...]
    np.testing.assert_allclose(learned, rows[[1, 5]].T @ pulls[[1, 5]], rtol=1e-5)
