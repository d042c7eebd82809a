"""A red disc and a blue star, and a third place that holds nothing."""

import jax
import numpy as np
import pytest

import jaxvqa
from jaxvqa.models.concepts.batches import asked
from jaxvqa.models.concepts.plans import Beliefs, plan_of
from jaxvqa.models.concepts.readings import fitting_reading
from jaxvqa.symbolic.programs import to_nodes

WORLD = jaxvqa.World({"color": ["red", "blue"], "shape": ["disc", "star"]})
ANSWERS = {
    "scene count": 2,
    "scene filter_color[blue] count": 1,
    "scene filter_color[red] filter_shape[disc] exist": "yes",
    "scene filter_shape[star] unique query_color": "blue",
}
PLANS = [plan_of(to_nodes(k.split(), WORLD), v, WORLD, 3) for k, v in ANSWERS.items()]
fit = jax.jit(fitting_reading)


def view(present=(0.99, 0.99, 0.01), red=(0.99, 0.01, 0.9), disc=(0.99, 0.01, 0.9)):
    values = [np.c_[each, 1 - np.array(each)] for each in (red, disc)]
    return Beliefs(np.array(present), values, np.zeros((0, 3, 3)))


def reading(*views):
    stacked = jax.tree.map(lambda *rows: np.stack(rows), *views)
    return fit(asked(PLANS, 6, 16), stacked, np.arange(12.0).reshape(2, 3, 2))


def is_the_scene(labels):
    objects = labels.values[labels.exists > 0].tolist()
    return labels.exists.tolist() == [1, 1, 0] and objects == [[1, 0, 1, 0], [0, 1, 0, 1]]


def test_the_view_that_fits_is_the_label():
    labels, fits, is_labelled = reading(view(present=(0.99, 0.2, 0.01)), view())
    assert fits.tolist() == [False, True] and is_labelled and is_the_scene(labels)
    assert labels.places[0].tolist() == [6, 7]


@pytest.mark.parametrize(
    "mistake",
    [
        {"present": (0.99, 0.02, 0.3)},  # the likelier of the two is not what the answers ask for
        {"present": (0.99, 0.99, 0.8)},
        {"red": (0.99, 0.95, 0.9)},
        {"disc": (0.1, 0.01, 0.9)},
    ],
)
def test_one_mistake_is_mended(mistake):
    labels, fits, is_labelled = reading(*[view(**mistake)] * 2)
    assert not fits.any() and is_labelled and is_the_scene(labels)


def test_a_reading_with_two_mistakes_is_no_label():
    assert not reading(*[view(present=(0.01, 0.01, 0.01))] * 2)[2]
