"""Rendered scenes, kept on disk in chunks that every split of the same scenes shares."""

import functools
import hashlib
import itertools
import json
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np
from jaxtyping import Int

from data_pipelines.renderer import MIN_VISIBLE_PIXELS, RenderSettings, render, visible_pixels
from data_pipelines.renderer.look import Look
from data_pipelines.renderer.staging import positions
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.splits.fingerprints import naming_fields
from data_pipelines.workers import working_ahead
from jaxvqa.data.camera import project
from jaxvqa.data.files.scenes import scene_from_json, scene_to_json
from jaxvqa.data.images import encode_png
from jaxvqa.errors import InputError
from jaxvqa.storage.files import PathLike, atomic_path
from jaxvqa.storage.formats import FORMAT_VERSION
from jaxvqa.symbolic.scenes import Scene

CHUNK_SIZE = 50
_MAX_LAYOUTS = 200
_CHUNKS_A_PROCESS = 3  # starting and compiling take about as long as one


class RenderedScene(NamedTuple):
    scene: Scene  # with `view` and `pixel_coords`
    image: bytes  # an RGB PNG
    mask: bytes  # a gray PNG: 0 for the floor, i + 1 for object i


def render_scenes(scenes: Iterable[Scene], settings: RenderSettings) -> Iterator[RenderedScene]:
    """Draws given scenes as they stand, whether or not every object shows. Nothing is cached."""
    for scene in scenes:
        drawn = render(scene, settings)
        yield RenderedScene(drawn.scene, encode_png(drawn.image), encode_png(drawn.mask))


def visible_scene(sampler: SceneSampler, index: int, hardest_of: int = 1) -> Scene:
    """Scene `index`, in the first layout that shows enough of every object.

    Or, of the first `hardest_of` such layouts, the one that hides most of some object.
    """
    layouts = (sampler.sample(index, layout) for layout in range(_MAX_LAYOUTS))
    measured = ((scene, visible_pixels(scene)) for scene in layouts)
    allowed = (
        (scene, _least_share(scene, pixels))
        for scene, pixels in measured
        if pixels.min() >= MIN_VISIBLE_PIXELS
    )
    if choices := list(itertools.islice(allowed, hardest_of)):
        return min(choices, key=lambda choice: choice[1])[0]
    raise InputError(
        f"scene {index}: none of {_MAX_LAYOUTS} layouts shows every object; lower max_objects"
    )


def _least_share(scene: Scene, pixels: Int[np.ndarray, " objects"]) -> float:
    """The least that shows of any object, in proportion to its apparent area."""
    centres = positions(scene)
    return float((pixels * (project(centres)[:, 2] / centres[:, 2]) ** 2).min())


def rendered_scenes(
    sampler: SceneSampler,
    count: int,
    settings: RenderSettings,
    data_dir: PathLike,
    hardest_of: int = 1,
) -> Iterator[RenderedScene]:
    """The sampler's first `count` scenes, as `visible_scene` lays them out, rendered on demand.

    Processes that ask for the same scenes at once divide the work between them.
    """
    store = _Store(sampler, settings, Path(data_dir), hardest_of)
    chunks = range(-(-count // CHUNK_SIZE))
    missing = [chunk for chunk in chunks if not store.has(chunk)]
    others = len(missing) // _CHUNKS_A_PROCESS - 1
    with working_ahead(functools.partial(store.build, wait=False), missing, others):
        for chunk in chunks:
            # While another process renders this chunk, get on with a later one.
            later = iter(chunks[chunk + 1 :])
            while not store.build(chunk, wait=False):
                if (other := next(later, None)) is None:
                    store.build(chunk, wait=True)
                else:
                    store.build(other, wait=False)
            yield from itertools.islice(store.read(chunk), count - chunk * CHUNK_SIZE)


class _Store:
    """A folder of zip files, named after all that decides their pixels."""

    def __init__(
        self, sampler: SceneSampler, settings: RenderSettings, data_dir: Path, hardest_of: int
    ) -> None:
        self.sampler, self.settings, self.hardest_of = sampler, settings, hardest_of
        recipe = [FORMAT_VERSION, CHUNK_SIZE, Look(), *map(naming_fields, (sampler, settings))]
        digest = hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:12]
        layout = f"_hardest_of_{hardest_of}" if hardest_of > 1 else ""
        self.folder = data_dir / "images" / f"{settings.width}x{settings.height}_{digest}{layout}"

    def _path(self, chunk: int) -> Path:
        return self.folder / f"{chunk:06d}.zip"

    def has(self, chunk: int) -> bool:
        return self._path(chunk).exists()

    def build(self, chunk: int, *, wait: bool) -> bool:
        """Renders the chunk if it is missing. False means that another process is doing so."""
        path = self._path(chunk)
        try:
            if not path.exists():
                (self.folder / "locks").mkdir(parents=True, exist_ok=True)
                with filelock.FileLock(self.folder / "locks" / path.stem, -1 if wait else 0):
                    if not path.exists():
                        self._write(chunk)
        except filelock.Timeout:
            return False
        except OSError as error:
            raise InputError(f"cannot keep images in {self.folder}: {error.strerror}") from error
        return True

    def _write(self, chunk: int) -> None:
        indices = range(chunk * CHUNK_SIZE, (chunk + 1) * CHUNK_SIZE)
        scenes = (visible_scene(self.sampler, index, self.hardest_of) for index in indices)
        with atomic_path(self._path(chunk)) as path, zipfile.ZipFile(path, "w") as archive:
            for place, item in enumerate(render_scenes(scenes, self.settings)):
                record = scene_to_json(item.scene, derived=False)
                archive.writestr(f"{place}.json", json.dumps(record))
                archive.writestr(f"{place}.png", item.image)
                archive.writestr(f"{place}.mask.png", item.mask)

    def read(self, chunk: int) -> list[RenderedScene]:
        path = self._path(chunk)
        try:
            with zipfile.ZipFile(path) as archive:
                return [
                    RenderedScene(
                        scene_from_json(json.loads(archive.read(f"{place}.json"))),
                        archive.read(f"{place}.png"),
                        archive.read(f"{place}.mask.png"),
                    )
                    for place in range(CHUNK_SIZE)
                ]
        except (OSError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path} is damaged ({error}); delete it to render it again"
            ) from error
