"""How the shipped encoder reads and doubts real images: copied, repainted or with a shape added.

python -m benchmarks.picture_doubts --clevr=DIR > results/picture_doubts.json

The halves of DIR are those of benchmarks/scene_encoder.py. Thresholds are set on renders and the
tuning half, without the colours and shapes in HELD_OUT.
"""

import argparse
import colorsys
import dataclasses
import functools
import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageColor, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from benchmarks.commands import print_record
from data_pipelines.image_store import visible_scene
from data_pipelines.renderer import Rendering, render
from data_pipelines.renderer.look import COLORS, TOWARDS_SUN
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.scenes.annotated_images import clevr_images
from jaxvqa import cli
from jaxvqa.data import camera
from jaxvqa.evaluation.scene_metrics import scene_metrics
from jaxvqa.models.perception.perceiver import AnyPerceiver, Perceiver
from jaxvqa.symbolic.clevr import RADIUS
from jaxvqa.symbolic.scenes import Scene

_RENDERS = 500
_GAMMA = 2.2
_FINE = 3  # shapes are drawn this many times as large, which smooths their edges


def screenshot(image: Image.Image) -> Image.Image:
    page = Image.new("RGB", (1280, 720), (250, 250, 250))
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, 1280, 60), (50, 54, 60))
    draw.rectangle((0, 60, 200, 720), (220, 226, 240))
    for row in range(100, 700, 30):
        draw.text((20, row), "Some text beside the picture, and below it " * 4, "black")
    page.paste(image.resize((600, 400)), (420, 130))
    return jpeg(page)


def plot(image: Image.Image) -> Image.Image:
    figure, buffer = Figure(), io.BytesIO()
    figure.add_subplot(title="A scene").imshow(image)
    figure.savefig(buffer)
    return Image.open(buffer)


def jpeg(image: Image.Image) -> Image.Image:
    image.save(buffer := io.BytesIO(), "JPEG", quality=75)
    return Image.open(buffer)


def doubled(image: Image.Image) -> Image.Image:
    page = Image.new("RGB", (1000, 340), "white")
    page.paste(image, (10, 10))
    page.paste(ImageOps.mirror(image), (510, 10))
    return page


COPIES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "clean": lambda image: image,
    "jpeg": jpeg,
    "320x240": lambda image: image.resize((320, 240)),
    "screenshot": screenshot,
    "plot": plot,
    "black_bars": lambda image: jpeg(ImageOps.pad(image, (480, 480))),
    "gray_margin": lambda image: ImageOps.expand(image, 60, (128, 128, 128)),
    "greyscale": lambda image: jpeg(image.convert("L")),
    "faded": lambda image: ImageEnhance.Color(image).enhance(0.15),
    "more_saturated": lambda image: ImageEnhance.Color(image).enhance(1.2),
    "negative": ImageOps.invert,
    "upside_down": lambda image: image.rotate(180),
    "on_its_side": lambda image: image.rotate(90, expand=True),
    "middle_cut_out": lambda image: image.crop((120, 80, 360, 240)),
    "blur_1": lambda image: image.filter(ImageFilter.GaussianBlur(1)),
    "blur_2": lambda image: image.filter(ImageFilter.GaussianBlur(2)),
    "blur_2.5": lambda image: image.filter(ImageFilter.GaussianBlur(2.5)),
    "blur_3": lambda image: image.filter(ImageFilter.GaussianBlur(3)),
    "blur_5": lambda image: image.filter(ImageFilter.GaussianBlur(5)),
    "two_pictures": doubled,
}


def repainted(
    color: str, image: Image.Image, truth: Rendering, rng: np.random.Generator
) -> Image.Image:
    """One object in a CSS colour, with the shading that it had."""
    index = rng.integers(len(truth.scene.objects))
    was = sum(COLORS[truth.scene.objects[index].color or ""]) / 255
    shading = ((np.asarray(image) / 255) ** _GAMMA).sum(-1, keepdims=True) / was
    return _within(truth.mask == index + 1, _encoded(shading * _paint(color)), image)


def rendered_in(
    color: str, image: Image.Image, truth: Rendering, rng: np.random.Generator
) -> Image.Image:
    """A render in place of the image, with one object in a CSS colour."""
    objects = list(truth.scene.objects)
    index = rng.integers(len(objects))
    # The renderer knows only CLEVR's colours, so the one that the scene needs least is lent.
    lent = min(COLORS, key=[item.color for item in objects if item is not objects[index]].count)
    objects[index] = objects[index].with_value("color", lent)
    with mock.patch.dict(COLORS, {lent: 255 * _paint(color)}):
        drawn = render(dataclasses.replace(truth.scene, objects=tuple(objects)))
    return Image.fromarray(drawn.image)


def hue_turned(
    color: str, image: Image.Image, truth: Rendering, rng: np.random.Generator
) -> Image.Image:
    """One object that is not gray takes a CSS colour's hue; its saturation and value stay."""
    index = rng.choice([i for i, item in enumerate(truth.scene.objects) if item.color != "gray"])
    hue = Image.new("L", image.size, round(255 * colorsys.rgb_to_hsv(*ImageColor.getrgb(color))[0]))
    turned = Image.merge("HSV", (hue, *image.convert("HSV").split()[1:])).convert("RGB")
    return _within(truth.mask == index + 1, turned, image)


def with_figure(
    corners: np.ndarray, image: Image.Image, truth: Rendering, rng: np.random.Generator
) -> Image.Image:
    """A flat polygon in one of CLEVR's colours."""
    centre, radius, paint = _new_object(truth, rng)
    x, y, depth = camera.project(centre)
    points = (x, y) + corners * 1.3 * radius * camera.FOCAL_LENGTH / depth
    return _drawn(image, [(points, paint * 0.4)])


def with_solid(
    profile: np.ndarray, sides: int, image: Image.Image, truth: Rendering, rng: np.random.Generator
) -> Image.Image:
    """A shaded solid in one of CLEVR's colours: radii and heights, swept about the vertical."""
    centre, radius, paint = _new_object(truth, rng)
    around = _ring(np.ones(sides), rng.uniform(0, 2 * np.pi))
    grid = np.array([[(r * x, r * y, z) for x, y in [*around, around[0]]] for r, z in profile])
    quads = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2)
    faces = []
    for quad in centre + radius * quads.reshape(-1, 4, 3):
        normal = np.cross(quad[2] - quad[0], quad[3] - quad[1])
        if normal @ (camera.CAMERA - quad[0]) > 0:
            light = 0.15 + 0.3 * max(float(normal @ TOWARDS_SUN / np.linalg.norm(normal)), 0)
            faces.append((camera.project(quad), paint * light))
    faces.sort(key=lambda face: -face[0][:, 2].mean())
    return _drawn(image, [(points[:, :2], color) for points, color in faces])


def _new_object(truth: Rendering, rng: np.random.Generator) -> tuple[np.ndarray, float, np.ndarray]:
    """A centre, a radius and a paint. Of a few places, it takes the one with the most room."""
    radius = rng.choice(list(RADIUS.values()))
    places = np.insert(rng.uniform(-3, 3, (6, 2)), 2, radius, axis=1)
    taken = np.array([item.pixel_coords for item in truth.scene.objects])[:, :2]
    room = np.linalg.norm(camera.project(places)[:, None, :2] - taken, axis=-1).min(1)
    return places[room.argmax()], radius, rng.choice(list(COLORS.values())) / 255


def _drawn(image: Image.Image, polygons: list[tuple[np.ndarray, np.ndarray]]) -> Image.Image:
    layer = Image.new("RGBA", (image.width * _FINE, image.height * _FINE))
    for points, light in polygons:
        color = _encoded(light[None, None]).getpixel((0, 0))
        ImageDraw.Draw(layer).polygon((points * _FINE).ravel().tolist(), color)
    return Image.alpha_composite(image.convert("RGBA"), layer.reduce(_FINE)).convert("RGB")


def _paint(color: str) -> np.ndarray:
    return np.maximum((np.array(ImageColor.getrgb(color)) / 255) ** _GAMMA, 0.01)


def _encoded(light: np.ndarray) -> Image.Image:
    return Image.fromarray((255 * light.clip(0, 1) ** (1 / _GAMMA)).round().astype(np.uint8))


def _within(mask: np.ndarray, inside: Image.Image, outside: Image.Image) -> Image.Image:
    return Image.composite(inside, outside, Image.fromarray(mask))


def _ring(radii: Any, start: float = -np.pi / 2) -> np.ndarray:
    angles = start + np.arange(len(radii)) * 2 * np.pi / len(radii)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1) * np.array(radii)[:, None]


_CIRCLE = _ring([1] * 32)[[*range(32), 0]]
_FIGURES = {
    "triangle": _ring([1.1] * 3),
    "star": _ring([1.1, 0.45] * 5),
    "ring": np.concatenate([_CIRCLE, _CIRCLE[::-1] / 2]) * 0.85,
    "pentagon": _ring([0.9] * 5),
    "hexagon": _ring([0.9] * 6),
    "cross": _ring([1, 0.45, 1] * 4, np.pi / 12),
    "oval": _CIRCLE * (1.1, 0.6),
    "half_disc": _CIRCLE[:17] - (0.4, 0),
}
_CONE, _PRISM = [(0, -1), (1.2, -1), (0, 1)], [(0, -1), (1.2, -1), (1.2, 1), (0, 1)]
_SOLIDS = {
    "cone": (_CONE, 48),
    "pyramid": (_CONE, 4),
    "torus": (_CIRCLE[::2] * 0.35 + (0.9, -0.65), 32),
    "octahedron": ([(0, -1), (1.2, 0.1), (0, 1.2)], 4),
    "triangular_prism": (_PRISM, 3),
    "hourglass": ([(0, -1), (1, -1), (0.3, 0), (1, 1), (0, 1)], 48),
    "egg": (_CIRCLE[:17] * (0.75, 1.2) + (0, 0.2), 32),
    "dome": (np.array([(0, 0), *_CIRCLE[8:17]]) * 1.3 - (0, 1), 32),
    "frustum": ([(0, -1), (1.2, -1), (0.6, 1), (0, 1)], 48),
    "capsule": (np.vstack([_CIRCLE[:9] * 0.6 - (0, 0.4), _CIRCLE[8:17] * 0.6 - (0, -0.8)]), 32),
    "tetrahedron": ([(0, -1), (1.4, -1), (0, 1)], 3),
    "hexagonal_prism": (_PRISM, 6),
}
_PAINTS = ("darkorange", "pink", "white", "black", "lime", "magenta", "teal")
_MORE_PAINTS = ("hotpink", "navy", "olive", "beige", "skyblue", "coral", "maroon")
_HUES, _MORE_HUES = (
    ("magenta", "chartreuse", "orangered"),
    ("deeppink", "springgreen", "dodgerblue"),
)
HELD_OUT = {*_MORE_PAINTS, *_MORE_HUES, "hexagon", "cross", "oval", "half_disc"}
HELD_OUT |= {"hourglass", "dome", "frustum", "capsule", "tetrahedron", "hexagonal_prism"}

Change = Callable[[Image.Image, Rendering, np.random.Generator], Image.Image]
FOREIGN: dict[str, dict[str, Change]] = {
    "repainted": {name: functools.partial(repainted, name) for name in _PAINTS + _MORE_PAINTS},
    "rendered": {name: functools.partial(rendered_in, name) for name in _PAINTS + _MORE_PAINTS},
    "hue_turned": {name: functools.partial(hue_turned, name) for name in _HUES + _MORE_HUES},
    "figures": {name: functools.partial(with_figure, each) for name, each in _FIGURES.items()},
    "solids": {name: functools.partial(with_solid, *each) for name, each in _SOLIDS.items()},
}


def tally(
    perceiver: AnyPerceiver, truths: Sequence[Scene], images: Iterable[Image.Image]
) -> dict[str, int]:
    scenes = list(perceiver.perceive(np.asarray(image.convert("RGB")) for image in images))
    both = zip(truths, scenes, strict=True)
    right = np.array([scene_metrics([a], [b])["scene_accuracy"] == 1 for a, b in both])
    doubted = np.array([bool(scene.doubts) for scene in scenes])
    counts = {"right": right, "doubted": doubted, "wrong_undoubted": ~right & ~doubted}
    return {key: int(each.sum()) for key, each in counts.items()}


def foreign_doubted(
    perceiver: AnyPerceiver, images: Sequence[Image.Image], truths: Sequence[Rendering]
) -> dict[str, Any]:
    """For each change, how many of the images are doubted; and the share over each group."""
    results: dict[str, Any] = {}
    for group, changes in FOREIGN.items():
        counts: dict[str, dict[str, int]] = {"tuned_on": {}, "held_out": {}}
        for name, change in changes.items():
            rng = np.random.default_rng(list(name.encode()))
            changed = (np.asarray(change(*pair, rng)) for pair in zip(images, truths, strict=True))
            count = sum(bool(scene.doubts) for scene in perceiver.perceive(changed))
            counts["held_out" if name in HELD_OUT else "tuned_on"][name] = count
        results[group] = {
            part: {"share": round(sum(each.values()) / len(each) / len(images), 3), "counts": each}
            for part, each in counts.items()
        }
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clevr", type=Path, required=True)
    parser.add_argument("--half", choices=("tuning", "reporting"), default="reporting")
    args = parser.parse_args()
    pairs = clevr_images(args.clevr, "train")
    truths, paths = zip(*pairs[args.half == "reporting" :: 2], strict=True)
    perceiver, images = Perceiver.load(), [Image.open(path).convert("RGB") for path in paths]
    results: dict[str, Any] = {"half": args.half, "images": len(paths)}
    results |= {name: tally(perceiver, truths, map(copy, images)) for name, copy in COPIES.items()}
    sampled = [visible_scene(SceneSampler(partition="doubts"), index) for index in range(_RENDERS)]
    renders = (Image.fromarray(render(scene).image) for scene in sampled)
    results["renders"] = {"images": _RENDERS} | tally(perceiver, sampled, renders)
    results["foreign_doubted"] = foreign_doubted(perceiver, images, list(map(render, truths)))
    print_record(results)


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
