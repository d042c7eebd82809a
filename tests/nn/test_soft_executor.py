"""Against enumeration of every world that three objects allow."""

import itertools

import jax
import numpy as np
import pytest

from jaxvqa.nn.soft_executor import Primitive, Recorder, count, run

RNG = np.random.default_rng(0)
RED, CUBE, SMALL = CHANCES = RNG.uniform(0.05, 0.95, (3, 3))
LEFT = RNG.uniform(size=(3, 3))


def expectation(value_of):
    worlds = np.array(list(itertools.product([False, True], repeat=9))).reshape(-1, 3, 3)
    chances = np.where(worlds, CHANCES, 1 - CHANCES).prod(axis=(1, 2))
    return sum(chance * value_of(*world) for chance, world in zip(chances, worlds, strict=True))


def red_cubes_or_large(recorder):
    red, cube, small = map(recorder.having, CHANCES)
    both, large = recorder.apply(Primitive.BOTH, red, cube), recorder.apply(Primitive.NOT, small)
    return recorder.apply(Primitive.EITHER, both, large)


def test_sets_counts_and_existence():
    members = run((recorder := Recorder(3), at := red_cubes_or_large(recorder))[0].tape())[at, :3]
    np.testing.assert_allclose(members, expectation(lambda r, c, s: r & c | ~s), rtol=1e-5)
    sizes = expectation(lambda r, c, s: np.eye(4)[(r & c | ~s).sum()])
    np.testing.assert_allclose(count(members), sizes, rtol=1e-5)
    exists = recorder.apply(Primitive.ANY, recorder.apply(Primitive.BOTH, 0, 1))
    assert run(recorder.tape())[exists, 0] == pytest.approx(expectation(lambda r, c, s: any(r & c)))


def test_a_relation_is_averaged_over_the_object_that_is_meant():
    recorder = Recorder(3)
    at = recorder.related(LEFT, recorder.apply(Primitive.THE, recorder.having(RED)))
    np.testing.assert_allclose(run(recorder.tape())[at, :3], LEFT @ RED / RED.sum(), rtol=1e-5)


def test_gradients_reach_the_evidence():
    recorder = Recorder(3)
    at = recorder.apply(Primitive.ANY, recorder.having(RED))
    tape = recorder.tape()
    slopes = jax.grad(lambda evidence: run(tape._replace(evidence=evidence))[at, 0])(tape.evidence)
    np.testing.assert_allclose(slopes[0, :3], np.prod(1 - RED) / (1 - RED), rtol=1e-5)
