"""The questions of an exported split, each with its scene and pictures when they first appear."""

import dataclasses
import itertools
import random
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from data_pipelines.export.layout import SceneFiles
from data_pipelines.scene_sampler import CLEVR_MAX_OBJECTS
from data_pipelines.scenes.sources import SceneAndImage
from data_pipelines.splits.generation import generate, generate_about
from data_pipelines.splits.split import Split
from jaxvqa.data.files.scenes import read_scenes
from jaxvqa.data.image_folders import ImageFolder
from jaxvqa.errors import InputError
from jaxvqa.storage.files import read_bytes
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.symbolic.scenes import Scene

_SHARES = {"train": 10, "val": 5, "test": 1}  # as the sizes of the paper's splits

# The files are empty if an earlier question was about the same scene.
WithFiles = tuple[Question, SceneFiles]


def split_items(name: str, split: Split, data_dir: Path) -> Iterator[WithFiles]:
    """The examples that training would see.

    Sampled scenes are numbered from 0 in order of use, because much code for CLEVR finds a scene by
    its position in the file. Real scenes keep their indices and file names.
    """
    if split.scenes.clevr:
        return _with_files(generate(split, data_dir), _as_given)
    if not split.scenes.image_size:
        return _with_files(generate(split, data_dir), _as_given, renumber_as=name)
    if split.scenes.sampler.max_objects > CLEVR_MAX_OBJECTS:
        raise InputError(f"an image holds at most {CLEVR_MAX_OBJECTS} objects; pass --no_images")
    latest_mask: dict[int, bytes] = {}

    def shown() -> Iterator[SceneAndImage]:
        for item in split.scenes.rendered(split.size, data_dir):
            latest_mask.clear()
            latest_mask[item.scene.image_index] = item.mask
            yield item.scene, item.image

    def files_of(scene: Scene, image: bytes | None) -> SceneFiles:
        return SceneFiles(scene, image, latest_mask[scene.image_index])

    return _with_files(generate_about(split, shown), files_of, renumber_as=name)


def items_about(split: Split, scenes: Sequence[Scene], images: Path | None) -> Iterator[WithFiles]:
    """Examples about the user's scenes, whose pictures are in `images` or else are rendered."""
    folder = ImageFolder(images) if images else None

    def files_of(scene: Scene, _: bytes | None) -> SceneFiles:
        if not split.scenes.image_size:
            return SceneFiles(scene)
        name = _image_name(scene)
        if folder:
            path = folder.find(scene, f"scene {scene.image_index}")
            named = dataclasses.replace(scene, image_filename=Path(name).stem + path.suffix)
            return SceneFiles(named, read_bytes(path))
        from data_pipelines.image_store import render_scenes
        from data_pipelines.renderer import RenderSettings

        if any(item.position is None for item in scene.objects):
            raise InputError(
                f"scene {scene.image_index} has no '3d_coords' to render it from; "
                "pass --images or --no_images"
            )
        scene = dataclasses.replace(scene, image_filename=f"{Path(name).stem}.png")
        return SceneFiles(*next(render_scenes([scene], RenderSettings(*split.scenes.image_size))))

    return _with_files(generate_about(split, lambda: ((s, None) for s in scenes)), files_of)


def divide_scenes(
    path: Path, splits: Mapping[str, Split], undivided: bool
) -> dict[str, list[Scene]]:
    """The scenes of each split. Which are for training, validation and test depends on the file
    alone, so no two runs, whatever their configs and seeds, put one scene on both sides.
    """
    samplers = {name: split.scenes.sampler for name, split in splits.items()}
    (world,) = {sampler.world for sampler in samplers.values()}
    scenes = [scene for _, scene in sorted(read_scenes(path, world).items())]
    if unused := sum(not any(s.admits(scene) for s in samplers.values()) for scene in scenes):
        warnings.warn(
            f"{path}: {unused} of {len(scenes)} scenes are left out by the config's "
            "min_objects, max_objects or held_out",
            stacklevel=2,
        )
    partitions = {sampler.partition for sampler in samplers.values()}
    if undivided and len(partitions) > 1:
        raise InputError("--undivided needs --splits to be only train, only val or only test")
    random.Random(0).shuffle(scenes)
    shares = dict.fromkeys(partitions, scenes) if undivided else _shares(scenes)
    found = {name: list(filter(s.admits, shares[s.partition])) for name, s in samplers.items()}
    if empty := [name for name in found if not found[name]]:
        raise InputError(
            f"{path}: once its {len(scenes)} scenes are divided, none is usable for {empty[0]}. "
            "If the file is all for one purpose, pass --undivided with --splits"
        )
    return found


def _shares(scenes: list[Scene]) -> dict[str, list[Scene]]:
    """One scene each, and the rest in proportion."""
    spare, total = max(len(scenes) - len(_SHARES), 0), sum(_SHARES.values())
    running = enumerate(itertools.accumulate(_SHARES.values(), initial=0))
    edges = itertools.pairwise(count + spare * size // total for count, size in running)
    return {name: scenes[begin:end] for name, (begin, end) in zip(_SHARES, edges, strict=True)}


def _as_given(scene: Scene, image: bytes | None) -> SceneFiles:
    if image is None:
        return SceneFiles(scene)
    return SceneFiles(dataclasses.replace(scene, image_filename=_image_name(scene)), image)


def _image_name(scene: Scene) -> str:
    """A bare file name, so that no scenes file can direct a write outside the output."""
    name = PureWindowsPath(scene.image_filename or "").name  # splits at either kind of slash
    return name if name.strip(".") else f"CLEVR_{scene.image_index:06d}.png"


def _with_files(
    examples: Iterable[Example],
    files_of: Callable[[Scene, bytes | None], SceneFiles],
    renumber_as: str | None = None,
) -> Iterator[WithFiles]:
    labels: dict[int, dict[str, Any]] = {}
    for example in examples:
        assert example.scene is not None
        index, files = example.scene.image_index, SceneFiles()
        if index not in labels:
            files = files_of(example.scene, example.image)
            assert files.scene is not None
            label: dict[str, Any] = {"image_filename": files.scene.image_filename}
            if renumber_as:
                filename = f"CLEVR_{renumber_as}_{len(labels):06d}.png"
                label = {
                    "image_index": len(labels),
                    "image_filename": filename,
                    "split": renumber_as,
                }
            labels[index] = label
            files = files._replace(scene=dataclasses.replace(files.scene, **label))
        yield dataclasses.replace(example.question, **labels[index]), files
