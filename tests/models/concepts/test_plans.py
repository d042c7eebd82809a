"""The likelihood of an answer, against the exact executor."""

import itertools
from pathlib import Path

import jax
import numpy as np
import pytest

import data_pipelines
import jaxvqa
from jaxvqa.models.concepts.batches import asked
from jaxvqa.models.concepts.plans import Beliefs, likelihood, plan_of
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.programs import to_nodes

FLAT = jaxvqa.World(
    {"color": ["red", "blue", "green"], "shape": ["disc", "star"]},
    categories={"cool": ["blue", "green"]},
)
chances = jax.jit(likelihood)


def certain(scene, most=10):
    def one_hot(attribute, values):
        rows = [values.index(item[attribute]) for item in scene.objects]
        return np.eye(len(values))[np.resize(rows, most)]

    relations = np.zeros((4, most, most))
    for pairs, name in zip(relations, CLEVR.relations, strict=True):
        for own, subjects in enumerate(scene.relationships[name]):
            pairs[list(subjects), own] = 1
    values = [one_hot(*each) for each in CLEVR.attributes.items()]
    return Beliefs(1.0 * (np.arange(most) < len(scene.objects)), values, relations)


@pytest.mark.parametrize("family", ["clevr", "relational", "removal"])
def test_certain_beliefs_allow_the_exact_answer_and_no_other(family):
    changes = {"family": family, "hops": (1, 3), "attributes": (), "train_size": 40}
    config = jaxvqa.load_config("nsvqa_1hop", {f"data.{k}": v for k, v in changes.items()})
    split = data_pipelines.define_splits(config.data)["train"]
    for example in data_pipelines.generate(split, Path()):
        program, answer = example.question.program, example.question.answer
        kinds = [range(11), ("yes", "no"), *CLEVR.attributes.values()]
        other = next(each for kind in kinds if answer in kind for each in kind if each != answer)
        plans = asked([plan_of(program, each, CLEVR, 10) for each in (answer, other)], 2, 64).plans
        np.testing.assert_allclose(chances(plans, certain(example.scene)), [1, 0], atol=1e-4)


@pytest.mark.parametrize(
    ("program", "answer"),
    [
        ("scene filter_color[red] subtraction_set count", 1),
        ("scene filter_color[red] subtraction_set filter_color[blue] subtraction_set count", 1),
        (
            "scene filter_color[red] filter_shape[disc] subtraction_set filter_color[red] exist",
            "no",
        ),
        ("scene filter_color[cool] scene filter_shape[star] union count", 2),
        ("scene filter_not[cool] filter_shape[star] others at_least[2]", "yes"),
        ("scene filter_color[red] count scene choose[1] subtraction", 1),
    ],
)
def test_against_enumeration_of_three_objects(program, answer):
    rng = np.random.default_rng(0)
    present, colors, shapes = (
        rng.uniform(size=3),
        rng.dirichlet([1] * 3, 3),
        rng.dirichlet([1] * 2, 3),
    )
    kinds = list(itertools.product(*FLAT.attributes.values()))
    by_state = np.c_[
        (colors[:, :, None] * shapes[:, None]).reshape(3, -1) * present[:, None], 1 - present
    ]
    expected = 0
    for states in itertools.product(range(len(kinds) + 1), repeat=3):
        objects = [
            dict(zip(FLAT.attributes, kinds[s], strict=True)) for s in states if s < len(kinds)
        ]
        scene = jaxvqa.Scene(tuple(map(jaxvqa.SceneObject.of, objects)), world=FLAT)
        expected += by_state[range(3), states].prod() * (jaxvqa.execute(program, scene) == answer)
    plans = asked([plan_of(to_nodes(program.split(), FLAT), answer, FLAT, 3)], 1, 16).plans
    found = chances(plans, Beliefs(present, [colors, shapes], np.zeros((0, 3, 3))))
    assert found[0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("program", "answer", "message"),
    [
        (
            "scene filter_color[red] add_objects[2] count",
            3,
            "add_objects has no differentiable form",
        ),
        ("scene unique query_color", "star", "'star', is no color"),
        ("scene exist", 2, "gives yes or no"),
        ("scene count", "red", "cannot give its answer"),
    ],
)
def test_what_cannot_be_learned_from(program, answer, message):
    with pytest.raises(jaxvqa.InputError, match=message):
        plan_of(to_nodes(program.split(), FLAT), answer, FLAT, 3)
