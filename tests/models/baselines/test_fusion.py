"""The fusion head on made-up features: a colour is a direction in both words and patches."""

import jax
import numpy as np
import optax
import pytest
import transformers
from flax import nnx

from jaxvqa import InputError, load_config
from jaxvqa.models.baselines.fusion import FusionClassifier
from jaxvqa.models.baselines.optimizers import make_optimizer
from jaxvqa.nn.parameters import binder, params_of, split_state
from jaxvqa.nn.siglip import Siglip

WIDTH, COLOURS, STEPS = 8, 4, 1000


def head(grid=6):
    tower = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.SiglipConfig(
        text_config=tower, vision_config=tower | {"image_size": grid, "patch_size": 1}
    )
    backbone = nnx.eval_shape(lambda: Siglip(config, rngs=nnx.Rngs(0)))
    model = FusionClassifier(backbone, 11, width=16, rngs=nnx.Rngs(0))
    model.backbone = None
    return model


def removals(rng, count):
    """Each of nine regions holds an object or none, and the question removes one colour."""
    colours = rng.integers(0, COLOURS + 2, (count, 3, 3))
    named = rng.integers(0, COLOURS, count)
    patches = np.eye(WIDTH)[colours.clip(max=COLOURS).repeat(2, 1).repeat(2, 2)]
    words = np.eye(WIDTH)[np.stack([np.full(count, 7), named, np.full(count, 6)], axis=1)]
    answers = ((colours < COLOURS) & (colours != named[:, None, None])).sum((1, 2))
    features = {"words": words, "patches": patches.reshape(count, -1, WIDTH)}
    return (features, np.full(count, 3)), answers


@pytest.fixture(scope="module")
def answer():
    rng, model, bind = np.random.default_rng(0), head(), binder(head)
    model.calibrate(*removals(rng, 200)[0])
    params, fixed = split_state(params_of(model))
    optimizer = make_optimizer(load_config("siglip_fusion").train.to_dict(), STEPS)

    def loss(params, inputs, answers):
        logits = bind(params | fixed).answer(*inputs)
        return optax.softmax_cross_entropy_with_integer_labels(logits, answers).mean()

    @jax.jit
    def step(params, state, batch):
        updates, state = optimizer.update(jax.grad(loss)(params, *batch), state, params)
        return optax.apply_updates(params, updates), state

    state = optimizer.init(params)
    for _ in range(STEPS):
        params, state = step(params, state, removals(rng, 32))
    return jax.jit(lambda *inputs: bind(params | fixed).answer(*inputs))


@pytest.mark.slow
def test_it_learns_from_answers_to_leave_out_what_the_question_names(answer):
    inputs, answers = removals(np.random.default_rng(1), 500)
    assert np.mean(answer(*inputs).argmax(1) == answers) > 0.95


def test_padding_changes_nothing(answer):
    (features, lengths), _ = removals(np.random.default_rng(2), 4)
    padded = np.pad(features["words"], ((0, 0), (0, 5), (0, 0)), constant_values=9)
    np.testing.assert_allclose(
        answer(features | {"words": padded}, lengths), answer(features, lengths), atol=1e-3
    )


def test_an_odd_grid_is_refused():
    with pytest.raises(InputError, match="has 5 a side"):
        head(grid=5)
