import dataclasses
import itertools

import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxvqa.training import loop
from jaxvqa.training.devices import Devices
from jaxvqa.training.tasks import Phase, Task


def test_blocks_of_rows_give_the_whole_batchs_update_and_compile_once():
    compiled = []

    def loss(params, rows, key):
        compiled.append(rows)
        return ((rows @ params["w"]) ** 2).sum(), {}

    phase = Phase("sum", 1, optax.sgd(0.5), loss, iter, block_rows=4)
    step = loop.make_step(phase, Devices(), 0)
    for size, real in [(4, 3), (8, 8), (16, 9)]:
        rows = np.zeros((size, 3), np.float32)
        rows[:real] = np.random.default_rng(size).normal(size=(real, 3))
        params = Devices().replicate({"w": np.ones(3, np.float32)})
        params, _, _, metrics = step(params, phase.optimizer.init(params), rows, 0, {})
        np.testing.assert_allclose(params["w"], 1 - rows.T @ rows.sum(1), atol=1e-5)
        assert metrics["loss"] == pytest.approx((rows.sum(1) ** 2).sum(), 1e-5)
    assert len(compiled) == 1


@pytest.mark.parametrize(
    ("final", "steps", "validated"), [(0.2, 35, [20, 30]), (None, 40, [10, 20, 30, 40])]
)
def test_a_final_loss_ends_a_phase_and_spares_hopeless_validations(
    tmp_path, final, steps, validated
):
    """The loss is 3.3 at the first step, and a tenth less at each."""
    phase = Phase(
        "falling",
        40,
        optax.sgd(0.1),
        lambda params, batch, key: (params["loss"], {}),
        lambda start: itertools.repeat(np.zeros(1)),
        validate=lambda params: {"score": 0.0},
        validate_every=10,
    )
    phase = dataclasses.replace(phase, fitted_loss=1.5, final_loss=final)
    task = Task(lambda: {"loss": jnp.array(3.3)}, [phase], dict)
    _, progress = loop.train(task, {"seed": 0, "checkpoint_every": 100}, tmp_path)
    assert progress.steps_run == {"falling": steps}
    assert [step for step, _ in progress.scores] == validated
