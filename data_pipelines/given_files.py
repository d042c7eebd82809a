"""A user's own files or benchmark, as the splits of an experiment."""

import dataclasses
import math
import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ml_collections import ConfigDict

from data_pipelines.export.scenes import SceneFiles, divide_scenes, items_about
from data_pipelines.scenes.sources import check_drawable
from data_pipelines.splits.definition import define_splits
from data_pipelines.splits.split import Split
from jaxvqa.data.benchmarks import BenchmarkFolder
from jaxvqa.data.datasets import ExampleList
from jaxvqa.data.image_folders import ImageFolder
from jaxvqa.data.user_files import read_examples, split_by_scene
from jaxvqa.errors import InputError
from jaxvqa.models.registry import describe_run, family_of
from jaxvqa.storage.files import file_digest, read_bytes
from jaxvqa.storage.outputs import MANIFEST
from jaxvqa.symbolic.questions import Example
from jaxvqa.worlds.loading import world_of


def use_files(
    config: ConfigDict, questions: Path | None, scenes: Path | None, images: Path | None
) -> None:
    """Makes the config learn from a user's files, and notice if they change.

    Without `questions`, those that the config defines are asked about the scenes.
    """
    family = family_of(config)
    if not (questions or scenes) or family.data != "questions":
        raise InputError("--images goes with --questions or --scenes, for a parser or a baseline")
    if family.reads == "annotated scenes" and not scenes and config.reinforce.steps:
        raise InputError(
            "a parser learns from answers by running programs on annotated scenes; pass --scenes, "
            "or to learn from programs alone, --config.reinforce.steps=0"
        )
    paths = {"questions": questions, "scenes": scenes, "images": images}
    files = {name: str(path.resolve()) if path else "" for name, path in paths.items()}
    with config.unlocked():
        config.files = ConfigDict(files)
        config.files.sha256 = _digests(config.files)
        if scenes and family.learns_concepts:
            config.from_scenes = True


def use_benchmark(config: ConfigDict, root: Path) -> None:
    """Makes the config learn from a benchmark's "train" and "val", and be tested on the rest."""
    if family_of(config).data != "questions":
        raise InputError("--benchmark is for a parser or a baseline")
    if lacking := {"train", "val"} - set(BenchmarkFolder(root, world_of(config)).splits):
        raise InputError(f"{root} has no split {min(lacking)!r}, which training needs")
    with config.unlocked():
        config.files = ConfigDict(dict.fromkeys(("questions", "scenes", "images"), ""))
        config.files.benchmark = str(root.resolve())
        config.files.sha256 = _digests(config.files)


def given_splits(config: ConfigDict, prefix: str) -> dict[str, ExampleList]:
    files, world = config.files, world_of(config)
    if files.sha256 != _digests(files):
        named = f"{files.questions} or its scenes" if files.questions else "the scenes"
        raise InputError(f"{files.get('benchmark', named)} changed after training began")
    if "benchmark" in files:
        return _from_benchmark(config, prefix)
    if not files.questions:
        return _about_scenes(config.data, files, prefix)
    # All of GQA's photographs would not fit in memory, and a parser needs few of them.
    later = files.images and world.is_open and family_of(config).reads != "pixels"
    strict = family_of(config).learns_concepts  # a value that the world lacks could not be learned
    if strict and not files.images:
        raise InputError("a concept learner learns from pictures; pass --images")
    images = None if later else files.images
    read = read_examples(files.questions, files.scenes, images, world, strict=strict)
    splits = split_by_scene(read)
    splits = {name: data for name, data in splits.items() if name.startswith(prefix)}
    if not later:
        return splits
    folder = ImageFolder(Path(files.images))

    def image_of(example: Example) -> bytes:
        question = example.question
        return read_bytes(folder.find(question, f"question {question.question_index}"))

    return {name: _pictured(data, image_of, _most(config, name)) for name, data in splits.items()}


def _from_benchmark(config: ConfigDict, prefix: str) -> dict[str, ExampleList]:
    folder = BenchmarkFolder(config.files.benchmark, world_of(config))

    def split(name: str) -> ExampleList:
        if family_of(config).reads == "pixels":
            is_pictured, most = describe_run(config.to_dict())["input"] == "pixels", math.inf
        else:
            is_pictured = folder.world.is_open and folder.has_images(name)
            most = _most(config, name)
        examples = list(_pictured(folder.examples(name, is_pictured), lambda e: e.image, most))
        if name == "train":  # files are often sorted, and the first programs are the annotated ones
            random.Random(0).shuffle(examples)
        return ExampleList(examples)

    return {name: split(name) for name in folder.splits if name.startswith(prefix)}


def _most(config: ConfigDict, split: str) -> float:
    """The photographs of that split that a parser looks at."""
    fitted_on = config.get("photographs", {}).get("images", math.inf)
    return {"train": fitted_on, "val": 0}.get(split, math.inf)


def _pictured(
    examples: Iterable[Example], read: Callable[[Example], bytes | None], most: float
) -> ExampleList:
    """With one copy of each of the first images, and with no others."""
    images, pictured = dict[int, bytes | None](), []
    for example in examples:
        if (index := example.question.image_index) not in images and len(images) < most:
            images[index] = read(example)
        pictured.append(dataclasses.replace(example, image=images.get(index)))
    return ExampleList(pictured)


def _about_scenes(data: ConfigDict, files: ConfigDict, prefix: str) -> dict[str, ExampleList]:
    """The examples that `generate --scenes` would write."""
    splits = define_splits(data)
    shares = divide_scenes(Path(files.scenes), splits, undivided=False)

    def examples(name: str, split: Split) -> Iterator[Example]:
        if split.scenes.image_size and not files.images:
            check_drawable(split.world)
        seen: dict[int, SceneFiles] = {}
        for question, found in items_about(
            split, shares[name], files.images and Path(files.images)
        ):
            scene, image, _ = seen.setdefault(question.image_index, found)  # type: ignore[arg-type]
            yield Example(question, scene, image)

    return {k: ExampleList(examples(k, s)) for k, s in splits.items() if k.startswith(prefix)}


def _digests(files: ConfigDict) -> tuple[str, ...]:
    manifest = files.get("benchmark") and Path(files.benchmark, MANIFEST)
    return tuple(file_digest(path) for path in (files.questions, files.scenes, manifest) if path)
