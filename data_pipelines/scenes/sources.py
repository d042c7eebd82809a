"""Where a split's scenes and images come from: the sampler and renderer, or real CLEVR."""

import dataclasses
import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import tqdm

from data_pipelines.scene_sampler import CLEVR_MAX_OBJECTS, SceneSampler
from jaxvqa.data.files.scenes import read_scenes
from jaxvqa.data.real_clevr import TFDS_PREFIX, tfds_folder
from jaxvqa.errors import InputError
from jaxvqa.storage.digests import folder_digest
from jaxvqa.storage.files import file_digest, read_bytes
from jaxvqa.symbolic.clevr import CLEVR, looks_like_clevr
from jaxvqa.symbolic.scenes import DIRECTIONS, Scene
from jaxvqa.symbolic.world import World

if TYPE_CHECKING:
    from data_pipelines.image_store import RenderedScene

SceneAndImage = tuple[Scene, bytes | None]  # a scene, and its encoded image if the split has images
_MIN_SCENES = 100  # spare scenes let even a tiny split find one that suits each template


def check_drawable(world: World) -> None:
    if not looks_like_clevr(world):
        raise InputError(
            f"the ray tracer draws only CLEVR's objects, and not those of the world {world.name}. "
            "Bring your own --scenes and --images, or do without: generate takes --no_images"
        )


@dataclasses.dataclass(frozen=True)
class SceneSource:
    """Sampled scenes, or those of real CLEVR that the sampler could have drawn.

    CLEVR's test scenes are not annotated, so its validation scenes serve twice: those with an
    even `image_index` for "val", and those with an odd one for "test".
    """

    sampler: SceneSampler
    image_size: tuple[int, ...] = ()  # () for no images; real images keep their own size
    clevr: str = ""  # a CLEVR 1.0 folder, or "tfds:FOLDER" for TFDS's `clevr`

    def files(self) -> list[Path]:
        """The files that the scenes are read from."""
        if not self.clevr or self.clevr.startswith(TFDS_PREFIX):
            return []
        return [Path(self.clevr) / "scenes" / f"CLEVR_{self._clevr_split}_scenes.json"]

    def digests(self) -> list[str]:
        """Of all that is read: the scenes, and any real images."""
        if self.clevr.startswith(TFDS_PREFIX):
            return [folder_digest(tfds_folder(self.clevr))]
        images = [folder_digest(self._images)] if self.clevr and self.image_size else []
        return [*map(file_digest, self.files()), *images]

    def shown(self, count: int, data_dir: Path) -> Iterable[SceneAndImage]:
        """`count` scenes, or as many real ones as there are."""
        if self.clevr.startswith(TFDS_PREFIX):
            from data_pipelines.scenes import tfds_clevr

            real = tfds_clevr.read(
                tfds_folder(self.clevr), self._clevr_split, bool(self.image_size)
            )
            return ((self._in_world(s), image) for s, image in real if self._admits(s))
        if self.clevr:
            return self._from_folder()
        if not self.image_size:
            return ((self.sampler.sample(index), None) for index in range(max(count, _MIN_SCENES)))
        return ((item.scene, item.image) for item in self.rendered(count, data_dir))

    def rendered(self, count: int, data_dir: Path) -> Iterator["RenderedScene"]:
        """The sampled scenes of `shown`, with their masks too."""
        check_drawable(self.sampler.world)
        if self.sampler.max_objects > CLEVR_MAX_OBJECTS:
            raise InputError(f"scenes of over {CLEVR_MAX_OBJECTS} objects do not fit in an image")
        from data_pipelines.image_store import rendered_scenes
        from data_pipelines.renderer import RenderSettings

        settings = RenderSettings(width=self.image_size[0], height=self.image_size[1])
        sampler = dataclasses.replace(self.sampler, world=CLEVR)
        drawn = rendered_scenes(sampler, max(count, _MIN_SCENES), settings, data_dir)
        return (item._replace(scene=self._in_world(item.scene)) for item in drawn)

    def prerender(self, count: int, data_dir: Path, name: str) -> None:
        """Renders what is missing. Processes that need the same images then take a share each."""
        if self.image_size and not self.clevr:
            total, scenes = max(count, _MIN_SCENES), self.rendered(count, data_dir)
            for _ in tqdm.tqdm(
                scenes, f"rendering {name}", total, mininterval=1, delay=2, smoothing=0
            ):
                pass

    @property
    def _clevr_split(self) -> str:
        return "train" if self.sampler.partition == "train" else "val"

    @property
    def _images(self) -> Path:
        return Path(self.clevr) / "images" / self._clevr_split

    def _in_world(self, scene: Scene) -> Scene:
        """One of CLEVR's scenes, in a world that may have more words and operators."""
        if (world := self.sampler.world) is CLEVR:
            return scene
        if (
            not looks_like_clevr(world)
            or world.sample_fields
            or set(world.relations) - {*DIRECTIONS}
        ):
            raise InputError(f"CLEVR's scenes and images lack what the world {world.name} has")
        return dataclasses.replace(scene, world=world)

    def _admits(self, scene: Scene) -> bool:
        half = {"val": 0, "test": 1}.get(self.sampler.partition, scene.image_index % 2)
        return scene.image_index % 2 == half and self.sampler.admits(scene)

    def _from_folder(self) -> Iterator[SceneAndImage]:
        scenes = [
            scene for _, scene in sorted(read_scenes(self.files()[0], self.sampler.world).items())
        ]
        random.Random(self.sampler.seed).shuffle(scenes)
        for scene in filter(self._admits, scenes):
            name = scene.image_filename or f"CLEVR_{self._clevr_split}_{scene.image_index:06d}.png"
            yield scene, read_bytes(self._images / Path(name).name) if self.image_size else None
