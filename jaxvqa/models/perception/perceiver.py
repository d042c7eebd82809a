"""Reads the scene off an image, with the shipped scene encoder or one of your own."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from PIL import Image

from jaxvqa.data import camera
from jaxvqa.data.images import ImageSource, Pixels, mask_boxes, named_images
from jaxvqa.errors import InputError
from jaxvqa.models.concepts.perceiver import ConceptPerceiver
from jaxvqa.models.perception import checks, framing
from jaxvqa.models.perception import scene_encoder as network
from jaxvqa.models.perception.detections import Detections
from jaxvqa.models.perception.outlines import fit_outlines
from jaxvqa.models.perception.scene_encoder import FRAME, RADII
from jaxvqa.nn.parameters import Params, binder
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.weights import PRETRAINED, load_weights
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.scenes import Scene, SceneObject, relationships_by_order
from jaxvqa.worlds.loading import stored_world

MAX_PROPOSALS = 256
_GROUP = 4  # proposals inspected in one call
_WORTH_A_LOOK = 0.08
_ASPECT_TOLERANCE, _MAX_REFRAMING = 1.02, 1.6


class _Reading(NamedTuple):
    box: framing.Box  # the part of the image that was read
    rows: int  # how many of its rows, about the middle one, became the frame
    frame: Pixels
    objects: Sequence[SceneObject] = ()
    candidates: Sequence[SceneObject] = ()
    distortion: float = math.inf
    doubts: tuple[str, ...] = ()


class Perceiver:
    """`Perceiver.load().perceive(["a.png", "b.jpg"])` yields a scene for each image."""

    world = CLEVR

    def __init__(self, model: Mapping[str, Sequence[int]], params: Params) -> None:
        self._detect, self._inspect = _compiled(
            tuple(model["detector_widths"]), tuple(model["inspector_widths"])
        )
        self._params = jax.device_put(params)

    @classmethod
    def load(cls, workdir: PathLike | None = None) -> "AnyPerceiver":
        """A scene encoder's or a concept learner's workdir or weights; by default, the shipped."""
        path = PRETRAINED / "scene_encoder.safetensors" if workdir is None else workdir
        weights = load_weights(path)
        if (task := weights.config.get("task")) == "concepts":
            world = stored_world(weights.config.get("world"))
            learner = ConceptPerceiver(weights.config["model"], weights.metadata, world)
            return learner.using(weights.params)
        if task != "scene_encoder":
            raise InputError(f"{path} holds a {task}, not a scene encoder")
        return cls(weights.config["model"], weights.params)

    def perceive(self, images: Iterable[ImageSource]) -> Iterator[Scene]:
        """Scenes numbered from 0, with their objects from left to right."""
        for index, (pixels, name, filename) in enumerate(named_images(images)):
            reading = self._find(pixels, name)
            objects = tuple(sorted(reading.objects, key=lambda item: item.pixel_coords or ()))
            yield Scene(
                objects,
                index,
                filename,
                stated_relationships=relationships_by_order(objects),
                frame=reading.box,
                doubts=reading.doubts,
                candidates=tuple(reading.candidates),
            )

    def _find(self, pixels: Pixels, name: str) -> _Reading:
        """The whole image without its margins; or, if that is in doubt, the floor within it."""
        whole = self._read_box(pixels, framing.without_margins(pixels), name)
        if not whole.doubts or not (floors := framing.floors(pixels)):
            return whole
        part = whole if floors[0] == whole.box else self._read_box(pixels, floors[0], name)
        if checks.holds_something_else(part.doubts) or not checks.holds_something_else(
            whole.doubts
        ):
            part = min(whole, part, key=lambda reading: (not reading.objects, len(reading.doubts)))
        if len(floors) > 1:
            return part._replace(doubts=(*part.doubts, "the image may hold more than one picture"))
        return part

    def _read_box(self, pixels: Pixels, box: framing.Box, name: str) -> _Reading:
        readings = [self._read(pixels, box, rows, name) for rows in _framings(box.of(pixels))]
        return _checked(min(readings, key=lambda reading: reading.distortion))

    def _read(self, pixels: Pixels, box: framing.Box, rows: int, name: str) -> _Reading:
        frame = _frame(box.of(pixels), rows)
        pyramid, proposals = self._detect(self._params, frame)
        centre, size, score = (np.asarray(array)[0] for array in proposals)
        count = int((score > _WORTH_A_LOOK).sum())
        if count >= MAX_PROPOSALS:
            raise InputError(
                f"{name}: not a CLEVR scene, or one of too many objects: "
                f"the limit is {MAX_PROPOSALS - 1} candidates"
            )
        if not count:
            return _Reading(box, rows, frame)
        groups = [
            self._inspect(self._params, pyramid, centre[i : i + _GROUP], size[i : i + _GROUP])
            for i in range(0, count, _GROUP)
        ]
        present, centre, stretch, *classes = (
            np.concatenate(parts)[:count] for parts in zip(*groups, strict=True)
        )
        size = size[:count]
        position = camera.unproject(centre * camera.WIDTH / FRAME[0], RADII[size])
        coords = np.column_stack([_in_image(centre, box, rows), camera.project(position)[:, 2]])
        found = Detections(present, size, classes, position, coords)
        kept, possible = found.distinct()
        objects, candidates = ([found.object(i) for i in each] for each in (kept, possible))
        distortion = abs(stretch[kept].mean()) if kept else math.inf
        return _Reading(box, rows, frame, objects, candidates, distortion)


AnyPerceiver = Perceiver | ConceptPerceiver


def _checked(reading: _Reading) -> _Reading:
    """With its doubts, and with the `box` of each object's visible pixels."""
    outlines, mask = fit_outlines(reading.frame, reading.objects)
    corners = mask_boxes(mask, len(outlines)).reshape(-1, 2, 2)
    corners = _in_image(corners, reading.box, reading.rows).round().astype(int)
    boxes = corners.clip(reading.box[:2], reading.box[2:]).reshape(-1, 4).tolist()
    objects = [
        dataclasses.replace(item, extra={"box": box})
        for item, box in zip(reading.objects, boxes, strict=True)
    ]
    doubts = checks.doubts(reading.frame, objects, outlines, mask)
    return reading._replace(objects=objects, doubts=doubts)


def _in_image(points: np.ndarray, box: framing.Box, rows: int) -> np.ndarray:
    """From columns and rows of the frame to those of the image."""
    top = box.top + (box.bottom - box.top - rows) // 2
    return points / FRAME * (box.right - box.left, rows) + (box.left, top)


@functools.cache
def _compiled(detector_widths: tuple[int, ...], inspector_widths: tuple[int, ...]) -> Any:
    bind = binder(lambda: network.SceneEncoder(detector_widths, inspector_widths, rngs=nnx.Rngs(0)))

    def detect(params: Params, frame: Array) -> tuple[network.Pyramid, network.Proposals]:
        pyramid = network.Pyramid.of(frame[None])
        return pyramid, network.propose(bind(params).detector.maps(pyramid), MAX_PROPOSALS)

    def inspect(
        params: Params, pyramid: network.Pyramid, centre: Array, size: Array
    ) -> tuple[Array, ...]:
        radius = network.apparent_radius(centre, size)
        crops = network.crop(pyramid, centre[None], size[None], radius[None])
        # Each crop is also read in a mirror, and the two readings are averaged.
        both = bind(params).inspector(jnp.concatenate([crops, crops[..., ::-1, :]]))
        offset = (both.offset[0] + both.offset[1] * np.array([-1, 1])) / 2
        log_probs = network.class_log_probs(both.classes.mean(0))
        return (
            jax.nn.sigmoid(both.present.mean(0)),
            centre + offset * radius[:, None],
            both.stretch.mean(0),
            *map(jnp.exp, log_probs),
        )

    return jax.jit(detect), jax.jit(inspect)


def _framings(pixels: Pixels) -> list[int]:
    """How many rows, about the middle one, might correspond to CLEVR's 3:2 picture.

    An image of another shape was either resized, so that all its rows do, or rendered at that
    shape. The inspector can tell, as the wrong framing makes objects too tall or too flat.
    """
    height, width, _ = pixels.shape
    rows = max(1, round(width * FRAME[1] / FRAME[0]))
    mismatch = max(rows / height, height / rows)
    return [height, rows] if _ASPECT_TOLERANCE < mismatch < _MAX_REFRAMING else [height]


def _frame(pixels: Pixels, rows: int) -> Pixels:
    if rows != len(pixels):
        pixels = pixels.take(np.arange(rows) + (len(pixels) - rows) // 2, axis=0, mode="clip")
    return np.asarray(Image.fromarray(pixels).resize(FRAME, Image.Resampling.BILINEAR))
