"""Training pictures, each with all its questions or with its scene, augmented and batched."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int
from PIL import Image

from jaxvqa.data.images import Pixels
from jaxvqa.errors import InputError
from jaxvqa.models.concepts.blobs import Patches
from jaxvqa.models.concepts.frames import Framing
from jaxvqa.models.concepts.network import Views
from jaxvqa.models.concepts.plans import Plan
from jaxvqa.training.devices import process_part

_PATCH = 3  # pixels of the frame
_SOFTENED = _ZOOMED = 0.3  # as shares of the views
_DISTINCT = 45  # levels; shadows differ from the background by less


class Labels(NamedTuple):
    """A scene: one that a user gave, or a reading that fits all of its picture's answers."""

    exists: Float[Any, "*batch objects"]
    places: Float[Any, "*batch objects 2"]  # as `Views.in_picture` gives them
    values: Float[Any, "*batch objects values"]  # one-hot for each attribute that is known


class Annotation(NamedTuple):
    labels: Labels
    relations: Int[Any, "*batch relations subjects objects"]  # 1 or 0, and -1 where unknown


class Questions(NamedTuple):
    plans: Plan
    is_real: Bool[Any, "*batch questions"]  # and not padding


@dataclasses.dataclass(frozen=True)
class Picture:
    frame: Pixels
    plans: Sequence[Plan] = ()
    annotation: Annotation | None = None


class Batch(NamedTuple):
    views: Views  # with an axis for the views of each picture, after that of the batch
    known: Any  # `Questions` or an `Annotation`
    patches: Patches | None  # for centring a reading's objects


@dataclasses.dataclass(frozen=True)
class Batches:
    pictures: Sequence[Picture]
    framing: Framing
    questions: int  # the most that are drawn for a picture in one step
    seed: int

    def __call__(
        self, size: int, views: int, with_patches: bool, stream: int, start: int
    ) -> Iterator[Batch]:
        """This process's rows from step `start` on. Each depends on its step and `stream` alone."""
        part, parts = process_part()
        if size % parts:
            raise InputError(f"the batch size must be a multiple of {parts}, not {size}")

        @functools.lru_cache(maxsize=1)
        def order(epoch: int) -> np.ndarray:
            return np.random.default_rng([self.seed, stream, 0, epoch]).permutation(
                len(self.pictures)
            )

        def row(number: int) -> Batch:
            epoch, place = divmod(number, len(self.pictures))
            picture = self.pictures[order(epoch)[place]]
            rng = np.random.default_rng([self.seed, stream, 1, number])
            seen = _stacked([self._view(picture.frame, rng) for _ in range(views)])
            known = picture.annotation or self._asked(picture.plans, rng)
            patches = patches_of(picture.frame, self._background) if with_patches else None
            return Batch(seen, known, patches)

        for step in itertools.count(start):
            yield _stacked([*map(row, range(step * size + part, (step + 1) * size, parts))])

    def _view(self, frame: Pixels, rng: np.random.Generator) -> Views:
        """Shifted, and perhaps mirrored, zoomed or softened."""
        image, canvas, mirrored = Image.fromarray(frame), self.framing.canvas, rng.random() < 0.5
        size = np.array(image.size)
        if rng.random() < _SOFTENED:
            image = image.resize((size * rng.uniform(0.7, 1)).round().astype(int).clip(1).tolist())
        if rng.random() < _ZOOMED:
            zoom = rng.uniform(0.88, 1.06) * rng.uniform(0.97, 1.03, 2)
            size = (size * zoom).round().astype(int).clip(1, canvas)
        image = image.resize(size.tolist(), Image.Resampling.BICUBIC)
        corner = rng.integers(canvas - size + 1).tolist()
        return self.framing.view(np.asarray(image), corner, mirrored)

    @functools.cached_property
    def _background(self) -> np.ndarray:
        return np.median([_reduced(picture.frame) for picture in self.pictures[:300]], axis=0)

    @functools.cached_property
    def _shape(self) -> tuple[int, int]:
        """The questions of a row, and the steps of a question."""
        most = max(len(picture.plans) for picture in self.pictures)
        plans = (plan for picture in self.pictures for plan in picture.plans)
        return min(most, self.questions), max(len(plan.steps) for plan in plans)

    def _asked(self, plans: Sequence[Plan], rng: np.random.Generator) -> Questions:
        return asked([plans[at] for at in rng.permutation(len(plans)).tolist()], *self._shape)


def asked(plans: Sequence[Plan], count: int, steps: int) -> Questions:
    """The first `count` plans, each padded to `steps`. Too few are repeated, as padding."""
    chosen = list(itertools.islice(itertools.cycle(plans), count))
    tapes, masks = (np.zeros((count, steps, each.shape[1]), each.dtype) for each in plans[0][:2])
    for at, plan in enumerate(chosen):
        tapes[at, : len(plan.steps)], masks[at, : len(plan.steps)] = plan.steps, plan.masks
    outputs, counts = (np.stack([plan[part] for plan in chosen]) for part in (2, 3))
    return Questions(Plan(tapes, masks, outputs, counts), np.arange(count) < len(plans))


def patches_of(frame: Pixels, background: np.ndarray) -> Patches:
    colors = _reduced(frame)
    centres = (np.indices(colors.shape[:2])[::-1].reshape(2, -1).T + 0.5) * _PATCH
    apart = np.linalg.norm(colors - background, axis=-1).ravel()
    lifted = colors.reshape(-1, 3) + 10  # so that black has a tint, which is grey's
    return Patches(
        (centres - np.divide(frame.shape[1::-1], 2)).astype(np.float32),
        lifted / np.linalg.norm(lifted, axis=-1, keepdims=True) - 3**-0.5,
        np.tanh(apart / _DISTINCT) ** 4,
    )


def _reduced(frame: Pixels) -> np.ndarray:
    return np.asarray(Image.fromarray(frame).reduce(_PATCH), np.float32)


def _stacked(rows: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *arrays: np.stack(arrays), *rows)
