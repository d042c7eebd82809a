"""Detects the objects in a folder of images: `jaxvqa perceive --images=DIR --output=F`."""

import argparse
import dataclasses
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tqdm

from jaxvqa import cli
from jaxvqa.data.files.scenes import write_scenes
from jaxvqa.errors import InputError, first_few
from jaxvqa.storage.files import IMAGE_SUFFIXES, atomic_path
from jaxvqa.symbolic.scenes import Scene

_DOUBTS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--images", type=Path, required=True, help="a folder of images, or one")
    parser.add_argument(
        "--output", type=cli.OutputFile, required=True, help="the CLEVR scenes file to write"
    )
    parser.add_argument(
        "--workdir", type=Path, help="a scene encoder or concept learner (default: shipped)"
    )
    parser.add_argument("--pictures", type=Path, help="draw the detections in this folder")
    parser.add_argument(
        "--gallery", type=cli.OutputFile, help="draw in this PNG what each value picks out"
    )


def run(args: argparse.Namespace) -> dict[str, Any]:
    from jaxvqa.models.perception.perceiver import Perceiver

    paths = _image_files(args.images)
    if args.pictures and args.pictures.resolve().is_relative_to(args.images.resolve()):
        raise InputError(f"{args.pictures}: --pictures must lie outside --images")
    folder = args.images if args.images.is_dir() else args.images.parent
    detected = Perceiver.load(args.workdir).perceive(tqdm.tqdm(paths, "images", delay=1))
    scenes = [
        dataclasses.replace(
            scene, image_index=index, image_filename=path.relative_to(folder).as_posix()
        )
        for path, index, scene in zip(paths, _indices(paths), detected, strict=True)
    ]
    if args.pictures:
        _draw(paths, scenes, args.pictures)
    if args.gallery:
        from jaxvqa.data.images import read_image
        from jaxvqa.evaluation.gallery import draw_gallery

        with atomic_path(args.gallery) as temporary:
            draw_gallery(scenes, lambda at: read_image(paths[at])).save(temporary, "PNG")
    scenes.sort(key=lambda scene: scene.image_index)
    write_scenes(args.output, scenes, {"source": "detected by jaxvqa perceive"})
    return {
        "images": len(scenes),
        "objects": sum(len(scene.objects) for scene in scenes),
        "doubtful": [scene.image_filename for scene in scenes if scene.doubts],
        "doubts": {scene.image_filename: scene.doubts for scene in scenes if scene.doubts},
        "output": str(args.output),
    }


def _image_files(images: Path) -> list[Path]:
    if images.is_file():
        return [images]
    if not images.is_dir():
        raise InputError(f"{images}: no such image or folder")
    files = [
        path
        for path in sorted(images.rglob("*"))
        if not path.is_dir() and not any(p.startswith(".") for p in path.relative_to(images).parts)
    ]
    paths = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    if not paths:
        raise InputError(f"{images}: the folder holds no {', '.join(IMAGE_SUFFIXES)} file")
    if others := [path.name for path in files if path.suffix.lower() not in IMAGE_SUFFIXES]:
        warnings.warn(f"{images}: passing over {first_few(others)}", stacklevel=1)
    return paths


def _indices(paths: Sequence[Path]) -> Sequence[int]:
    from jaxvqa.data.images import image_number

    numbers = [number for number in map(image_number, paths) if number is not None]
    if len(set(numbers)) == len(paths):
        return numbers
    if numbers:
        warnings.warn(
            "the images' names do not each end in their own number, so image_index counts from 0 "
            "in the order of the names",
            stacklevel=1,
        )
    return range(len(paths))


def _draw(paths: Sequence[Path], scenes: Sequence[Scene], folder: Path) -> None:
    from jaxvqa.data.images import read_image
    from jaxvqa.evaluation.trace_picture import draw_trace

    for path, scene in zip(paths, scenes, strict=True):
        with atomic_path(folder / f"{scene.image_filename}.png") as temporary:
            draw_trace(read_image(path), scene).save(temporary, "PNG")


def describe(result: dict[str, Any]) -> str:
    lines = [f"{result['objects']} objects in {result['images']} images: {result['output']}"]
    for name, doubts in list(result["doubts"].items())[:_DOUBTS_SHOWN]:
        lines.append(f"doubtful: {name}: {'; '.join(doubts)}")
    if (others := len(result["doubts"]) - _DOUBTS_SHOWN) > 0:
        lines.append(f"doubtful: {others} more; see `doubts` in the scenes file")
    return "\n".join(lines)


if __name__ == "__main__":
    cli.run_script("perceive")
