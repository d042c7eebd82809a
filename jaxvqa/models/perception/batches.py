"""Annotated images, augmented and batched for the scene encoder."""

import functools
import io
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8
from PIL import Image, ImageEnhance

from jaxvqa.data.datasets import AnnotatedImage
from jaxvqa.data.images import FLOOR_GRAY, load_image
from jaxvqa.errors import InputError
from jaxvqa.models.perception.scene_encoder import CLASSIFIED, FRAME
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.training.devices import process_part

_BILINEAR = Image.Resampling.BILINEAR


class SceneBatch(NamedTuple):
    frames: UInt8[Any, "batch height width 3"]
    stretch: Float[Any, " batch"]
    exists: Float[Any, "batch objects"]
    centre: Float[Any, "batch objects 2"]
    size: Int[Any, "batch objects"]
    classes: Int[Any, "batch objects attributes"]


def scene_batches(
    examples: Sequence[AnnotatedImage],
    batch_size: int,
    seed: int,
    start: int,
    cached_images: int = 0,
) -> Iterator[SceneBatch]:
    """This process's rows of the batches from step `start` on; each depends on its step alone.

    The first `cached_images` examples are decoded only once, and then take 226 kB each.
    """
    part, parts = process_part()
    if batch_size < 1 or batch_size % parts:
        raise InputError(f"config.batch_size must be a positive multiple of {parts}")
    capacity = max(1, *(len(scene.objects) for scene, _ in examples))
    cache: dict[int, SceneBatch] = {}

    @functools.lru_cache(maxsize=1)
    def order(epoch: int) -> np.ndarray:
        return np.random.default_rng([seed, 0, epoch]).permutation(len(examples))

    def row(number: int) -> SceneBatch:
        epoch, place = divmod(number, len(examples))
        index = int(order(epoch)[place])
        plain = cache.get(index) or _decoded(examples[index], capacity)
        if index < cached_images:
            cache[index] = plain
        return _augmented(plain, np.random.default_rng([seed, 1, number]))

    for step in itertools.count(start):
        rows = map(row, range(step * batch_size + part, (step + 1) * batch_size, parts))
        yield SceneBatch(*map(np.stack, zip(*rows, strict=True)))


def _decoded(example: AnnotatedImage, capacity: int) -> SceneBatch:
    """One row of a batch."""
    scene, source = example
    image = Image.fromarray(load_image(source, f"scene {scene.image_index}"))
    centres = np.zeros((capacity, 2), np.float32)
    labels = np.zeros((capacity, 1 + len(CLASSIFIED)), np.int32)
    for index, item in enumerate(scene.objects):
        centres[index] = np.array(item.pixel_coords)[:2] * FRAME / image.size
        labels[index] = [CLEVR.attributes[a].index(getattr(item, a)) for a in ("size", *CLASSIFIED)]
    exists = (np.arange(capacity) < len(scene.objects)).astype(np.float32)
    frame = np.asarray(image.resize(FRAME, _BILINEAR))
    return SceneBatch(frame, np.float32(0), exists, centres, labels[:, 0], labels[:, 1:])


def _augmented(row: SceneBatch, rng: np.random.Generator) -> SceneBatch:
    if rng.random() < 0.01:
        # Without these, nothing teaches the encoder that an image can be empty.
        blank = Image.fromarray(rng.integers(0, 256, (*rng.integers(1, 4, 2), 3), np.uint8))
        blank = ImageEnhance.Color(blank).enhance(rng.random()).resize(FRAME, _BILINEAR)
        row = row._replace(frames=np.asarray(blank), exists=np.zeros_like(row.exists))
    image, centres, stretch = _moved(Image.fromarray(row.frames), row.centre, rng)
    frame = np.asarray(_degraded(_recolored(image, rng), rng))
    return row._replace(frames=frame, centre=centres, stretch=np.float32(stretch))


def _moved(
    image: Image.Image, centres: Float[np.ndarray, "objects 2"], rng: np.random.Generator
) -> tuple[Image.Image, Float[np.ndarray, "objects 2"], float]:
    """Mirrors, zooms, shifts and stretches; also returns the logarithm of the stretch."""
    stretch = 0.0
    if rng.random() < 0.5:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        centres = centres * (-1, 1) + (FRAME[0], 0)
    if rng.random() < 0.3:
        stretch = rng.uniform(-0.15, 0.15)
        size = (FRAME * np.exp(rng.uniform(-0.06, 0.06) + np.array([0, stretch]))).astype(int)
        corner = (FRAME - size) // 2 + rng.integers(-6, 7, 2)
        resized, image = image.resize(size.tolist(), _BILINEAR), Image.new("RGB", FRAME, FLOOR_GRAY)
        image.paste(resized, corner.tolist())
        centres = centres * size / FRAME + corner
    return image, centres.astype(np.float32), stretch


def _recolored(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    if rng.random() < 0.2:
        image = ImageEnhance.Color(image).enhance(rng.uniform(0.75, 1.25))
    gamma = np.exp(rng.normal(0, 0.1))
    gain = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.02, (3, 1)))
    curves = 115 * gain * (np.arange(256) / 115) ** gamma
    return image.point(curves.round().clip(0, 255).astype(int).ravel().tolist())


def _degraded(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """What happens to images as they are copied: shrinking, sharpening, noise, palettes, JPEG."""
    chance = rng.random()
    if chance < 0.15:
        width, height = (np.array(FRAME) * rng.uniform(0.5, 1, 2)).astype(int)
        image = image.resize((width, height), Image.Resampling.BOX)
    elif chance < 0.25:
        image = ImageEnhance.Sharpness(image).enhance(rng.uniform(1, 2.5))
    chance = rng.random()
    if chance < 0.02:
        image = image.convert("P").convert("RGB")
    elif chance < 0.05:
        image = image.quantize(method=Image.Quantize.FASTOCTREE).convert("RGB")
    elif chance < 0.12:
        amount = rng.integers(1, 9)
        noise = rng.integers(-amount, amount + 1, (image.height, image.width, 3), np.int16)
        image = Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))
    if rng.random() < 0.15:
        buffer = io.BytesIO()
        image.save(buffer, "JPEG", quality=int(rng.integers(40, 96)))
        image = Image.open(buffer)
    return image.resize(FRAME, _BILINEAR)
