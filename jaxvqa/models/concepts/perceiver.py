"""Reads a discrete scene off an image, with a concept learner's weights."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from jaxvqa.data import camera
from jaxvqa.data.images import ImageSource, Pixels, named_images
from jaxvqa.models.concepts.frames import Framing
from jaxvqa.models.concepts.network import CELL, ConceptNetwork, Guesses, Views, distinct, grid_of
from jaxvqa.models.concepts.plans import Beliefs
from jaxvqa.nn.parameters import Params, binder
from jaxvqa.symbolic.clevr import RADIUS, looks_like_clevr
from jaxvqa.symbolic.scenes import Probabilities, Scene, SceneObject
from jaxvqa.symbolic.world import World

_POSSIBLE, _CONFIDENT, _DIGITS = 0.01, 0.9, 4
_OTHER_SHAPE = 1.15  # a picture's proportions may differ from training's by this factor
# Weights of red, green and blue, in the grey crops whose readings are averaged.
_GREYS = np.array([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]], np.float32)


def network_of(
    model: Mapping[str, Any], metadata: Mapping[str, Any], world: World, rngs: nnx.Rngs
) -> ConceptNetwork:
    return ConceptNetwork(
        [len(values) for values in world.attributes.values()],
        [attribute in model["color_blind"] for attribute in world.attributes],
        len(world.relations),
        metadata["objects"],
        model["detector_widths"],
        model["inspector_widths"],
        metadata["framing"],
        rngs=rngs,
    )


class ConceptPerceiver:
    """As `Perceiver`, in the `world` that it was trained in."""

    def __init__(self, model: Mapping[str, Any], metadata: Mapping[str, Any], world: World) -> None:
        self.world, self._framing = world, Framing(**metadata["framing"])
        self._unlearned = metadata["unasked"]
        bind = binder(lambda: network_of(model, metadata, world, nnx.Rngs(0)))
        self._read = jax.jit(lambda params, views: _read(bind(params), views))
        self._params: Params = {}

    def using(self, params: Params) -> "ConceptPerceiver":
        self._params = jax.device_put(params)
        return self

    def perceive(self, images: Iterable[ImageSource]) -> Iterator[Scene]:
        """Scenes numbered from 0, with their objects from left to right."""
        for index, (pixels, _, filename) in enumerate(named_images(images)):
            yield dataclasses.replace(
                self._scene(pixels), image_index=index, image_filename=filename
            )

    def _scene(self, pixels: Pixels) -> Scene:
        framing, size = self._framing, pixels.shape[1::-1]
        frame, corner = framing.frame(pixels), (framing.canvas - framing.size) // 2
        views = (framing.view(frame, corner, mirrored) for mirrored in (False, True))
        found = self._read(self._params, jax.tree.map(lambda *rows: np.stack(rows), *views))
        places, beliefs = jax.tree.map(lambda rows: np.asarray(rows)[0], found)
        centres = framing.in_pixels(places, size)
        order = np.argsort(centres[:, 0]).tolist()
        kept = [at for at in order if beliefs.present[at] > 0.5]
        possible = [at for at in order if _POSSIBLE < beliefs.present[at] <= 0.5]
        objects, candidates = (
            tuple(self._object(beliefs, at, centres[at], size) for at in each)
            for each in (kept, possible)
        )
        relationships = {
            name: tuple(
                tuple(i for i, other in enumerate(kept) if other != own and pairs[other, own] > 0.5)
                for own in kept
            )
            for name, pairs in zip(self.world.relations, beliefs.relations, strict=True)
            if name not in self._unlearned
        }
        scene = Scene(objects, stated_relationships=relationships or None, world=self.world)
        doubts = tuple(self._doubts(scene, beliefs.present, size))
        return dataclasses.replace(
            scene, doubts=doubts, candidates=candidates, frame=(0, 0, size[0], size[1])
        )

    def _object(self, beliefs: Beliefs, at: int, centre: np.ndarray, size: Any) -> SceneObject:
        chances = {
            attribute: dict(
                zip(names, np.asarray(each[at], float).round(_DIGITS).tolist(), strict=True)
            )
            for (attribute, names), each in zip(
                self.world.attributes.items(), beliefs.values, strict=True
            )
        }
        fields = {attribute: max(each, key=each.__getitem__) for attribute, each in chances.items()}
        present, position, depth = round(float(beliefs.present[at]), _DIGITS), None, 0.0
        if looks_like_clevr(self.world):  # whose camera is known
            pixel = centre / size * (camera.WIDTH, camera.HEIGHT)
            point = camera.unproject(pixel, np.array(RADIUS[fields["size"]]))
            position, depth = tuple(point.round(3).tolist()), float(camera.project(point)[2])
        return SceneObject.of(
            fields,
            position=position,
            pixel_coords=tuple(np.round([*centre, depth], 2).tolist()),
            confidence=round(
                present * float(np.prod([max(c.values()) for c in chances.values()])), _DIGITS
            ),
            probabilities=Probabilities(
                present, {a: {k: p for k, p in each.items() if p} for a, each in chances.items()}
            ),
        )

    def _doubts(self, scene: Scene, present: np.ndarray, size: Any) -> Iterator[str]:
        for attribute in filter(self._unlearned.__contains__, self.world.attributes):
            yield f"training told nothing of {attribute}, so its values are guesses"
        stretch = np.divide(*np.divide(size, self._framing.size))
        if max(stretch, 1 / stretch) > _OTHER_SHAPE:
            yield "the picture has other proportions than training's"
        if not scene.objects:
            yield "no object was found"
        if len(scene.objects) == len(present):
            yield f"the encoder reads at most {len(present)} objects, and there may be more"
        for item, name in zip(scene.objects, scene.names, strict=True):
            if (item.confidence or 0) < _CONFIDENT:
                yield f"the {name} is hard to make out"
        if ((present > 1 - _CONFIDENT) & (present <= 0.5)).any():
            yield "there may be another object"


def _read(network: ConceptNetwork, views: Views) -> tuple[jax.Array, Beliefs]:
    """The two views are a picture and its mirror image, and their logits are averaged."""
    views = network.standardised(views)
    plain, width = jax.tree.map(lambda rows: rows[:1], views), views.canvases.shape[2]

    def mirrored(guesses: Guesses) -> Guesses:
        return guesses._replace(centre=guesses.centre * np.array([-1, 1]) + np.array([width, 0]))

    def twice(guesses: Guesses) -> Guesses:
        return jax.tree.map(lambda *rows: jnp.concatenate(rows), guesses, mirrored(guesses))

    def averaged(both: Guesses, order: Any = slice(None)) -> Guesses:
        return jax.tree.map(lambda a, b: (a[:1] + b[1:, order]) / 2, both, mirrored(both))

    cells = _mean(*(_cells(network, views, *shift) for shift in np.ndindex(2, 2)))
    order = np.arange(cells.present.shape[1]).reshape(grid_of(views))[:, ::-1].ravel()
    proposals = network.proposals(averaged(cells, order))
    objects = distinct(averaged(network.inspected(views, twice(proposals))))
    objects = averaged(_mean(*(network.in_grey(views, twice(objects), each) for each in _GREYS)))
    return plain.in_picture(objects.centre), network.beliefs(plain, objects)


def _cells(network: ConceptNetwork, views: Views, down: int, right: int) -> Guesses:
    """With the canvas moved by whole cells, which the detector then pairs otherwise."""
    rows, columns = grid_of(views)
    moved = jnp.pad(views.canvases, ((0, 0), (CELL * down, 0), (CELL * right, 0), (0, 0)), "edge")
    cells = network.cells(views._replace(canvases=moved[:, : CELL * rows, : CELL * columns]))
    cells = cells._replace(centre=cells.centre - CELL * np.array([right, down]))
    at = np.ix_(np.arange(rows) + down, np.arange(columns) + right)
    back = np.ravel_multi_index(at, (rows, columns), mode="clip").ravel()
    return jax.tree.map(lambda each: each[:, back], cells)


def _mean(*guesses: Guesses) -> Guesses:
    return jax.tree.map(lambda *each: sum(each) / len(each), *guesses)
