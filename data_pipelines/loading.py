"""The data that an experiment's config asks for."""

from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from data_pipelines.given_files import given_splits
from data_pipelines.records import drafting
from data_pipelines.scene_sampler import CLEVR_MAX_OBJECTS
from data_pipelines.splits.definition import define_splits
from data_pipelines.splits.generation import check_satisfiable, generate, with_progress
from data_pipelines.splits.split import Split
from jaxvqa.data.datasets import ExampleList
from jaxvqa.data.images import Pixels
from jaxvqa.errors import InputError
from jaxvqa.models.registry import MODEL_FAMILIES
from jaxvqa.storage.files import PathLike, cache_folder
from jaxvqa.symbolic.clevr import looks_like_clevr
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.worlds.loading import is_shipped_or_data, world_of

CLEVR_IMAGE_SIZE = (480, 320)


def load_splits(
    config: ConfigDict, data_dir: PathLike | None = None, prefix: str = "", pictured: bool = False
) -> Any:
    """The splits whose names begin with `prefix`; missing ones are built in `data_dir`.

    With `pictured`, each is a single pass over a test split, with images at CLEVR's size.
    """
    data_dir = Path(data_dir or cache_folder() / "data")
    family = MODEL_FAMILIES.get(config.task)
    if family and family.data == "annotated images":
        from data_pipelines.scenes.annotated_images import load_annotated_images

        return load_annotated_images(config, data_dir, prefix)
    if pictured:
        return {name: generate(split, data_dir) for name, split in pictured_tests(config).items()}
    if family and family.learns_concepts:
        from data_pipelines.splits import concepts

        if "files" in config:
            return concepts.with_programs(given_splits(config, prefix), config)
        return concepts.load_concept_splits(config, data_dir, prefix)
    if "files" in config:
        return given_splits(config, prefix)
    if world_of(config).is_open:
        return _about_photographs(config.data, prefix)
    defined = define_splits(config.data)  # refuses a bad definition before TensorFlow's slow import
    wanted = {name: split for name, split in defined.items() if name.startswith(prefix)}
    check_satisfiable(wanted)
    # No name for shards could tell that a world's own code has changed.
    if config.data.in_memory or not is_shipped_or_data(world_of(config)):
        return {name: ExampleList(with_progress(s, data_dir, name)) for name, s in wanted.items()}
    with drafting(wanted.values(), data_dir) as drafts:
        from data_pipelines import shards

        return shards.load_shards(config.data, data_dir, prefix, drafts)


def _about_photographs(data: ConfigDict, prefix: str) -> dict[str, ExampleList]:
    from data_pipelines.questions.photographs.sentences import examples

    if data.family != "photographs":
        raise InputError("this config learns from GQA's own questions; pass --questions=FILE")
    sizes = {name: data[f"{name}_size"] for name in ("train", "val", "test")}
    return {
        name: ExampleList(examples(size, f"{data.seed}/{name}"))
        for name, size in sizes.items()
        if name.startswith(prefix)
    }


def pictured_tests(config: ConfigDict) -> dict[str, Split]:
    """The test splits again, with an image of each scene at CLEVR's size."""
    if "files" in config:
        raise InputError("this model learned from your files; pass --questions and --images")
    data = ConfigDict(config.data.to_dict() | {"image_size": CLEVR_IMAGE_SIZE})
    return {name: split for name, split in define_splits(data).items() if name.startswith("test")}


def picture(scene: Scene) -> Pixels | None:
    """A render of the scene, if it has CLEVR's objects and positions, and fits in its frame."""
    whole = looks_like_clevr(scene.world) and all(o.position and all(o.kind) for o in scene.objects)
    if len(scene.objects) > CLEVR_MAX_OBJECTS or not whole:
        return None
    from data_pipelines.renderer import RenderSettings, render

    return render(scene, RenderSettings(360, 240)).image
