"""Discs of known centres, of which the blue one partly hides the red one."""

import numpy as np
import optax
import pytest
from flax import nnx
from PIL import Image, ImageDraw

from jaxvqa.models.concepts.batches import patches_of
from jaxvqa.models.concepts.blobs import Blobs

CENTRES, HALF = np.array([[40, 30], [51, 36]]), np.array([48, 36])
ONES, VALUES = np.ones((1, 2)), np.eye(2)[None]


def seen(background):
    pen = ImageDraw.Draw(image := Image.new("RGB", (96, 72), background))
    for centre, color in zip(CENTRES.tolist(), ("#c02020", "#2040c0"), strict=True):
        pen.circle(centre, 10, color)
    patches = patches_of(np.asarray(image), np.full(3, 128))
    return patches._make(each[None] for each in patches)


@pytest.fixture(scope="module")
def blobs():
    model, patches = Blobs(2, 48, nnx.Rngs(0)), seen("gray")
    optimizer = nnx.Optimizer(model, optax.adam(0.01), wrt=nnx.Param)

    @nnx.jit
    def step(model, optimizer):
        loss = nnx.grad(lambda m: m.centred(ONES, (CENTRES[None] - HALF) / 48, VALUES, patches)[1])
        optimizer.update(model, loss(model))

    for _ in range(100):
        step(model, optimizer)
    return model


def test_places_that_have_run_together_go_back_to_their_own_objects(blobs):
    places = (np.array([[[46, 34], [46, 32]]]) - HALF) / 48
    for _ in range(3):
        places, _ = blobs.centred(ONES, places, VALUES, seen("gray"))
    np.testing.assert_allclose(places[0] * 48 + HALF, CENTRES, atol=2)


def test_a_picture_with_another_background_moves_nothing(blobs):
    places = np.array([[[0.1, 0.2], [-0.3, 0]]], np.float32)
    np.testing.assert_array_equal(blobs.centred(ONES, places, VALUES, seen("green"))[0], places)
