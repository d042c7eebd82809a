"""How the shipped encoder reads and doubts copies of real images, as people pass them around.

python -m benchmarks.picture_doubts --clevr=DIR > results/picture_doubts.json

The halves of DIR are those of benchmarks/scene_encoder.py. Thresholds are set on the tuning half.
"""

import argparse
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from benchmarks.commands import print_record
from data_pipelines.scenes.annotated_images import clevr_images
from jaxvqa import cli
from jaxvqa.evaluation.scene_metrics import scene_metrics
from jaxvqa.models.perception.perceiver import Perceiver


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
    "negative": ImageOps.invert,
    "upside_down": lambda image: image.rotate(180),
    "on_its_side": lambda image: image.rotate(90, expand=True),
    "middle_cut_out": lambda image: image.crop((120, 80, 360, 240)),
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(5)),
    "two_pictures": doubled,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clevr", type=Path, required=True)
    parser.add_argument("--half", choices=("tuning", "reporting"), default="reporting")
    args = parser.parse_args()
    pairs = clevr_images(args.clevr, "train")
    truths, paths = zip(*pairs[args.half == "reporting" :: 2], strict=True)
    perceiver = Perceiver.load()
    results: dict[str, Any] = {"half": args.half, "images": len(paths)}
    for name, copy in COPIES.items():
        images = (np.asarray(copy(Image.open(p).convert("RGB")).convert("RGB")) for p in paths)
        scenes = list(perceiver.perceive(images))
        both = zip(truths, scenes, strict=True)
        right = np.array([scene_metrics([a], [b])["scene_accuracy"] == 1 for a, b in both])
        doubted = np.array([bool(scene.doubts) for scene in scenes])
        counts = {"right": right, "doubted": doubted, "wrong_undoubted": ~right & ~doubted}
        results[name] = {key: int(each.sum()) for key, each in counts.items()}
    print_record(results)


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
