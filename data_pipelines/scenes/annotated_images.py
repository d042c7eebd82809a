"""The annotated images that a scene encoder learns from: our renders, or real CLEVR."""

from pathlib import Path

import tqdm
from ml_collections import ConfigDict

from data_pipelines.image_store import rendered_scenes
from data_pipelines.renderer import RenderSettings
from data_pipelines.scene_sampler import SceneSampler
from jaxvqa.config import check_at_least
from jaxvqa.data.datasets import AnnotatedImage
from jaxvqa.data.files.scenes import read_scenes
from jaxvqa.errors import InputError
from jaxvqa.storage.files import PathLike

SPLITS = ("train", "val", "test")


def load_annotated_images(
    config: ConfigDict, data_dir: PathLike, prefix: str = ""
) -> dict[str, list[AnnotatedImage]]:
    """The splits whose names begin with `prefix`."""
    data = config.data
    check_at_least(config, 1, *(f"data.{split}_size" for split in SPLITS))
    if data.clevr:
        return {name: part for name, part in _real_splits(data).items() if name.startswith(prefix)}
    check_at_least(config, 0, "data.occluded_size")
    check_at_least(config, 1, "data.hardest_of")
    wanted = [split for split in SPLITS if split.startswith(prefix)]
    splits = {split: rendered_split(data, split, data_dir) for split in wanted}
    if "train" in splits:
        splits["train"] += rendered_split(data, "occluded", data_dir)
    return splits


def rendered_split(data: ConfigDict, split: str, data_dir: PathLike) -> list[AnnotatedImage]:
    """Scenes for "val" and "test" are as CLEVR's are.

    Those for training are crowded and vary in look. Nearly every mistake is about an object that
    is mostly hidden, so the "occluded" ones are also laid out to have more of those.
    """
    sampler, settings = SceneSampler(data.seed, f"perception_{split}"), RenderSettings()
    if split in ("train", "occluded"):
        sampler = SceneSampler(data.seed, sampler.partition, data.min_objects, data.max_objects)
        settings = RenderSettings(**data.render)
    count, hardest_of = data[f"{split}_size"], data.hardest_of if split == "occluded" else 1
    rendered = rendered_scenes(sampler, count, settings, data_dir, hardest_of)
    progress = tqdm.tqdm(rendered, f"{split} images", count, mininterval=1, delay=1)
    return [(item.scene, item.image) for item in progress]


def clevr_images(folder: PathLike, split: str) -> list[AnnotatedImage]:
    """The images that a CLEVR 1.0 folder holds for a split, with their scenes, in order."""
    scenes_file = Path(folder) / "scenes" / f"CLEVR_{split}_scenes.json"
    images = Path(folder) / "images" / split
    scenes = {
        Path(scene.image_filename or f"CLEVR_{split}_{index:06d}.png").name: scene
        for index, scene in read_scenes(scenes_file).items()
    }
    found: list[AnnotatedImage] = []
    for path in sorted(images.glob("*.png")):
        if (scene := scenes.get(path.name)) is None:
            raise InputError(f"{path}: {scenes_file} has no scene for this image")
        for index, item in enumerate(scene.objects):
            if item.pixel_coords is None or item.position is None:
                raise InputError(
                    f"{scenes_file}: image_index {scene.image_index}: object {index} "
                    "needs pixel_coords and 3d_coords"
                )
        found.append((scene, path))
    if not found:
        raise InputError(f"{images}: no PNG images")
    return found


def _real_splits(data: ConfigDict) -> dict[str, list[AnnotatedImage]]:
    """CLEVR's test scenes are not annotated, so "val" and "test" take turns at its `val` images.

    A folder without those gives up the last fifth of its training images.
    """
    train = clevr_images(data.clevr, "train")
    if (Path(data.clevr) / "images" / "val").is_dir():
        held_out = clevr_images(data.clevr, "val")
    else:
        cut = len(train) * 4 // 5
        train, held_out = train[:cut], train[cut:]
    if len(held_out) < 2:
        raise InputError(f"{data.clevr}: too few images to hold any out for validation and test")
    parts = zip(SPLITS, (train, held_out[::2], held_out[1::2]), strict=True)
    return {split: part[: data[f"{split}_size"]] for split, part in parts}
