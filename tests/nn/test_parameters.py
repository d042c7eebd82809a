import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from jaxvqa.nn.parameters import binder, params_of, split_state, state_of


class Model(nnx.Module):
    def __init__(self):
        rngs = nnx.Rngs(0)
        self.norm = nnx.BatchNorm(3, momentum=0.5, rngs=rngs)
        self.first, self.second = nnx.Dropout(0.5, rngs=rngs), nnx.Dropout(0.5, rngs=rngs)
        self.table = np.arange(3)


X = jnp.arange(300.0).reshape(100, 3)


def test_only_parameters_are_trained_and_random_streams_are_not_kept():
    trained, state = split_state(params_of(Model()))
    assert set(trained) == {"norm.scale", "norm.bias"}
    assert set(state) == {"state:norm.mean", "state:norm.var", "state:table"}


def test_a_key_means_training_and_none_means_evaluation():
    bind, params = binder(Model), params_of(Model())

    @jax.jit
    def run(params, key):
        model = bind(params, key)
        return model.norm(X), model.first(X) > 0, model.second(X) > 0, state_of(model)

    normal, first, second, state = run(params, jax.random.key(1))
    np.testing.assert_allclose(normal.mean(0), 0, atol=1e-5)
    np.testing.assert_allclose(state["state:norm.mean"], X.mean(0) / 2)
    assert 0.4 < first.mean() < 0.6
    assert (first != second).any()
    assert (first == run(params, jax.random.key(1))[1]).all()
    assert (first != run(params, jax.random.key(2))[1]).any()

    normal, kept, _, after = run(params | state, None)
    expected = (X - state["state:norm.mean"]) / jnp.sqrt(state["state:norm.var"] + 1e-5)
    np.testing.assert_allclose(normal, expected, atol=1e-5)
    assert (kept == (X > 0)).all()
    np.testing.assert_array_equal(after["state:norm.mean"], state["state:norm.mean"])
