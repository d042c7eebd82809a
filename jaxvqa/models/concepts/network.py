"""From pixels to probable objects, in two looks and with no knowledge of any camera.

The detector scores each cell of a grid. The inspector sees crops about the best cells, and
corrects what the detector said of them. Relations follow from the objects' places and attributes.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Shaped

from jaxvqa.models.concepts.blobs import Blobs, squared_length
from jaxvqa.models.concepts.plans import Beliefs
from jaxvqa.nn.convolutions import CellNetwork, fold, head, stage
from jaxvqa.nn.selective import selectively

CELL = 8  # pixels of the frame; a canvas is a frame with a margin, and has whole pairs of cells
CROP = 32  # pixels of the canvas, and again of the canvas at half its size
_RARE = -5.0  # few cells hold an object, so their logits start low
_STANDING_OUT = 2.0  # the logit that a cell gains by differing from the picture's usual colour
_SAME_PLACE, _ONE_VOTE = 0.5 * CELL, 0.6 * CELL
_CELLS_AN_OBJECT = 8
_LEARNED = 0.25  # the share of crops that an inspector learns from; most are easy


class Views(NamedTuple):
    canvases: Shaped[Array, "batch height width 3"]  # bytes, until they are standardised
    # A canvas's point is at `point * scale + shift` of its picture, whose longer side is -1 to 1.
    scale: Float[Array, "batch 2"]
    shift: Float[Array, "batch 2"]

    def in_picture(self, points: Float[Array, "batch points 2"]) -> Array:
        return points * self.scale[:, None] + self.shift[:, None]

    def on_canvas(self, points: Float[Array, "batch points 2"]) -> Array:
        return (points - self.shift[:, None]) / self.scale[:, None]


class Guesses(NamedTuple):
    """Logits, of every cell or of some proposals."""

    present: Float[Array, "batch objects"]
    centre: Float[Array, "batch objects 2"]  # column and row on the canvas
    values: Float[Array, "batch objects values"]

    def chosen(self, index: Array) -> "Guesses":
        return jax.tree.map(lambda rows: jax.vmap(lambda each, at: each[at])(rows, index), self)


def grid_of(views: Views) -> tuple[int, int]:
    return views.canvases.shape[1] // CELL, views.canvases.shape[2] // CELL


def cell_centres(views: Views) -> Float[np.ndarray, "cells 2"]:
    return (np.indices(grid_of(views), np.float32)[::-1].reshape(2, -1).T + 0.5) * CELL


def _shrunk(images: Array, factor: int) -> Array:
    """By sums of slices, which on a CPU are quicker than a reduction over short axes."""
    rows = functools.reduce(jnp.add, (images[:, at::factor] for at in range(factor)))
    return functools.reduce(jnp.add, (rows[:, :, at::factor] for at in range(factor))) / factor**2


def _contrast(half: Array) -> Float[Array, "batch rows columns"]:
    """From 0 to 1, and greatest within a patch that differs from the picture's median colour."""
    usual = jnp.median(half[:, ::8, ::8], axis=(1, 2), keepdims=True)
    cells = _shrunk(jnp.tanh(jnp.sqrt(squared_length(half - usual)) / 2), CELL // 2)
    padded = jnp.pad(cells, ((0, 0), (1, 1), (1, 1)), mode="edge")
    rows = padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]
    return (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16


def _crops(images: Array, centres: Array) -> Float[Array, "batch objects crop crop 3"]:
    padded = jnp.pad(images, ((0, 0), (CROP // 2,) * 2, (CROP // 2,) * 2, (0, 0)), mode="edge")

    def crop(image: Array, corner: Array) -> Array:
        return jax.lax.dynamic_slice(image, (corner[1], corner[0], 0), (CROP, CROP, 3))

    corners = centres.round().astype(jnp.int32).clip(0)
    return jax.vmap(jax.vmap(crop, (None, 0)))(padded, corners)


def _about(views: Views, centres: Array) -> tuple[Float[Array, "batch objects _ _ 2 3"], Array]:
    """A near and a wide crop about each centre; and its place, with whether it is mirrored."""
    levels = (views.canvases, centres), (_shrunk(views.canvases, 2), centres / 2)
    mirrored = jnp.broadcast_to(views.scale[:, None, :1] < 0, (*centres.shape[:2], 1))
    places = jnp.concatenate([2 * views.in_picture(centres), mirrored], axis=-1)
    return jnp.stack([_crops(*level) for level in levels], axis=-2), places


class Inspector(nnx.Module):
    def __init__(self, channels: int, widths: Sequence[int], outputs: int, rngs: nnx.Rngs) -> None:
        stem, fine, coarse, summary = widths
        self.stem = nnx.Conv(4 * channels, stem, (3, 3), rngs=rngs)
        self.fine = stage(4 * stem, fine, 1, rngs)
        self.coarse = stage(4 * fine, coarse, 1, rngs)
        self.summary = nnx.Linear(coarse * (CROP // 8) ** 2, summary, rngs=rngs)
        self.place = nnx.Linear(3, summary, rngs=rngs)
        self.norm = nnx.LayerNorm(summary, rngs=rngs)
        self.head = head(summary, outputs, rngs)

    def __call__(self, crops: Array, places: Float[Array, "batch objects 3"]) -> Array:
        rows = (each.reshape(-1, *each.shape[2:]) for each in (crops, places))
        return selectively(Inspector._read, _LEARNED, self, *rows).reshape(*crops.shape[:2], -1)

    def _read(self, crops: Array, place: Array) -> Array:
        x = nnx.relu(self.stem(fold(crops, 2)))
        x = nnx.relu(self.coarse(fold(nnx.relu(self.fine(fold(x, 2))), 2)))
        x = self.norm(self.summary(x.reshape(len(x), -1))) + self.place(place)
        return self.head(nnx.gelu(x))


class Relations(nnx.Module):
    """A pair's logit is a function of the way from one to the other, plus a difference of ranks."""

    def __init__(self, values: int, relations: int, rngs: nnx.Rngs, width: int = 32) -> None:
        self.own = nnx.Linear(2 + values, width, rngs=rngs)
        self.way = nnx.Linear(2, width, rngs=rngs)
        self.by_rank = nnx.Linear(width + 2, max(relations, 1), use_bias=False, rngs=rngs)
        self.head = head(width, max(relations, 1), rngs)
        self.count = relations

    def __call__(self, places: Array, values: Array) -> Float[Array, "batch relations _ _"]:
        own = nnx.gelu(self.own(jnp.concatenate([2 * places, values], axis=-1)))
        ranks = self.by_rank(jnp.concatenate([20 * places, own], axis=-1))
        ways = nnx.gelu(self.way(8 * (places[:, :, None] - places[:, None])))
        logits = ranks[:, :, None] - ranks[:, None] + self.head(ways)
        return logits[..., : self.count].transpose(0, 3, 1, 2)


class ConceptNetwork(nnx.Module):
    """`sizes` has each attribute's number of values, and `is_color_blind` says of each whether a
    second inspector reads it, from grey crops.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        is_color_blind: Sequence[bool],
        relations: int,
        objects: int,
        detector_widths: Sequence[int],
        inspector_widths: Sequence[int],
        framing: Mapping[str, Any],
        *,
        rngs: nnx.Rngs,
    ) -> None:
        self.sizes, self.objects = tuple(sizes), objects
        self.mean, self.spread = tuple(framing["mean"]), framing["spread"]
        self.is_color_blind = tuple(np.repeat(is_color_blind, sizes).tolist())
        self.detector = CellNetwork(3 * (CELL // 2) ** 2, detector_widths, 3 + sum(sizes), rngs)
        self.inspector = Inspector(6, inspector_widths, 3 + sum(sizes), rngs)
        self.grey = (
            Inspector(2, inspector_widths, sum(sizes), rngs) if any(is_color_blind) else None
        )
        self.relations = Relations(sum(sizes), relations, rngs)
        self.blobs = Blobs(sum(sizes), max(framing["size"]) / 2, rngs)

    def standardised(self, views: Views) -> Views:
        return views._replace(canvases=(views.canvases - jnp.array(self.mean, float)) / self.spread)

    def cells(self, views: Views) -> Guesses:
        half = _shrunk(views.canvases, 2)
        found = self.detector(fold(half, CELL // 2))
        present = found[..., 0] + _RARE + _STANDING_OUT * _contrast(half)
        found = found.reshape(len(found), -1, found.shape[-1])
        centres = cell_centres(views) + CELL * found[..., 1:3]
        return Guesses(present.reshape(len(found), -1), centres, found[..., 3:])

    def proposals(self, cells: Guesses) -> Guesses:
        """The best cells, but for those that point to where a better one does."""
        count = min(_CELLS_AN_OBJECT * self.objects, cells.present.shape[1])
        best = cells.chosen(jax.lax.top_k(cells.present, count)[1])
        best = best._replace(present=distinct(best, _ONE_VOTE).present)
        return best.chosen(jax.lax.top_k(best.present, min(self.objects, count))[1])

    def inspected(self, views: Views, proposals: Guesses) -> Guesses:
        centres = jax.lax.stop_gradient(proposals.centre).round()
        crops, places = _about(views, centres)
        found = self.inspector(crops.reshape(*crops.shape[:-2], -1), places)
        values = proposals.values / 2 + found[..., 3:]
        return Guesses(proposals.present + found[..., 0], centres + 2 * found[..., 1:3], values)

    def in_grey(self, views: Views, objects: Guesses, greys: Array) -> Guesses:
        """With the colour-blind attributes read afresh, from grey crops.

        `greys[..., :]` weighs red, green and blue, and broadcasts against the objects.
        """
        if self.grey is None:
            return objects
        crops, places = _about(views, objects.centre.round())
        red, green, blue = (crops[..., at] * greys[..., at, None, None, None] for at in range(3))
        values = self.grey(red + green + blue, places)
        values = jnp.where(np.array(self.is_color_blind), values, objects.values)
        return objects._replace(values=values)

    def distributions(self, values: Array) -> list[Array]:
        return [*map(jax.nn.softmax, jnp.split(values, np.cumsum(self.sizes)[:-1], axis=-1))]

    def beliefs(self, views: Views, objects: Guesses) -> Beliefs:
        values = self.distributions(objects.values)
        known = jax.lax.stop_gradient(jnp.concatenate(values, axis=-1))
        relations = self.relations(views.in_picture(objects.centre), known)
        return Beliefs(jax.nn.sigmoid(objects.present), values, jax.nn.sigmoid(relations))


def distinct(objects: Guesses, within: float = _SAME_PLACE) -> Guesses:
    """Of proposals that turn out to be in one place, only the likeliest can be present."""
    apart = squared_length(objects.centre[:, :, None] - objects.centre[:, None])
    is_beaten = (apart < within**2) & (objects.present[:, None] > objects.present[..., None])
    return objects._replace(present=jnp.where(is_beaten.any(axis=-1), -15.0, objects.present))
