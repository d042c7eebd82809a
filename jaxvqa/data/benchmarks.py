"""A folder that `generate` or `split` wrote, read back and checked against its manifest."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxvqa.data.files.questions import scene_of, stream_questions
from jaxvqa.data.files.scenes import read_scenes, scene_from_json
from jaxvqa.errors import InputError, check_choice
from jaxvqa.storage.files import PathLike, file_digest, read_bytes, read_json
from jaxvqa.storage.formats import check_format
from jaxvqa.storage.outputs import MANIFEST
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.loading import WorldSource, load_world, stored_world, with_code

WORLD_FILE = "world.json"  # a benchmark without one is CLEVR's
_SCENE_INDEX = re.compile(rb'"image_index": (\d+)')


class BenchmarkFolder:
    """`world` is needed only where the benchmark's has operators of its own, to run them."""

    def __init__(self, root: PathLike, world: WorldSource | None = None) -> None:
        self.root = Path(root)
        if not (path := self.root / MANIFEST).is_file():
            raise InputError(
                f"{root}: no {MANIFEST}, so not a folder that `jaxvqa generate` or `split` wrote"
            )
        manifest = read_json(path)
        check_format(manifest.get("format") if isinstance(manifest, dict) else None, path)
        splits, files = manifest.get("splits"), manifest.get("files")
        if not (splits and isinstance(splits, dict) and isinstance(files, dict)):
            raise InputError(f"{path}: it lists no 'splits' or no 'files'")
        self.name = str(manifest.get("name", self.root.name))
        self.splits: list[str] = list(splits)
        self._digests: dict[str, str] = files
        self._verified: set[str] = set()
        self._definition: dict[str, Any] = manifest.get("data") or {}
        stored = stored_world(read_json(self._checked(WORLD_FILE)) if WORLD_FILE in files else None)
        self.world = stored if world is None else load_world(world)
        with_code(stored, self.world)  # refuses a world that lacks the benchmark's operators

    @property
    def held_out(self) -> tuple[list[str], str]:
        """What its training split lacks, and whether in its "questions" or its "scenes"."""
        items, of = self._definition.get("held_out", []), self._definition.get("held_out_of")
        patterns = [item if isinstance(item, str) else " ".join(item) for item in items]
        return patterns, "questions" if of == "questions" else "scenes"

    def chosen(self, split: str | None = None) -> list[str]:
        """That split; or else the test splits, or all if there are none."""
        if split is None:
            return [name for name in self.splits if name.startswith("test")] or self.splits
        check_choice("split", split, self.splits)
        return [split]

    def questions_file(self, split: str) -> Path:
        return self._checked(f"questions/CLEVR_{split}_questions.json")

    def scenes_file(self, split: str) -> Path:
        if not self.has_scenes(split):
            raise InputError(f"{self.root} has no scenes for {split}; make it with --scenes")
        return self._checked(f"scenes/CLEVR_{split}_scenes.json")

    def has_scenes(self, split: str) -> bool:
        return f"scenes/CLEVR_{split}_scenes.json" in self._digests

    def scenes(self, split: str, only: Container[int] | None = None) -> dict[int, Scene]:
        """A split's scenes by index. The file has a line for each, so a few are quick to find."""
        if only is None:
            return read_scenes(self.scenes_file(split), self.world)
        with self.scenes_file(split).open("rb") as lines:
            found = ((int(m[1]), line) for line in lines if (m := _SCENE_INDEX.search(line)))
            return {
                i: scene_from_json(json.loads(line.rstrip(b",\r\n")), self.world)
                for i, line in found
                if i in only
            }

    def has_images(self, split: str) -> bool:
        if packed := self._parquet_files(split):
            import pyarrow.parquet as pq

            return "image" in pq.read_schema(self._checked(packed[0])).names
        return any(name.startswith(f"images/{split}/") for name in self._digests)

    def examples(self, split: str, images: bool = False) -> Iterator[Example]:
        """Each question with any scene and, on request, its image, from either format."""
        check_choice("split", split, self.splits)
        if images and not self.has_images(split):
            raise InputError(
                f"{self.root} has no images; generate it without --no_images, "
                "or split it with --images"
            )
        questions = enumerate(stream_questions(self.questions_file(split), self.world))
        return self._examples(split, questions, images)

    def examples_of(self, split: str, questions: Mapping[int, Question]) -> dict[int, Example]:
        """Some of a split's questions, by their positions, with any scenes and images."""
        ordered, only = sorted(questions.items()), {q.image_index for q in questions.values()}
        examples = self._examples(split, ordered, self.has_images(split), only)
        return dict(zip(sorted(questions), examples, strict=True))

    def digest(self, name: str) -> str | None:
        """The SHA-256 that the manifest lists for a file."""
        return self._digests.get(name)

    def shares_scenes(self, split: str, other: "BenchmarkFolder", other_split: str) -> bool:
        """Whether an index means a scene with the same objects in both, wherever both have it."""
        ours, theirs = self.scenes(split), other.scenes(other_split)
        return all(
            ours[i].kinds == theirs[i].kinds
            and [o.position for o in ours[i].objects] == [o.position for o in theirs[i].objects]
            for i in ours.keys() & theirs.keys()
        )

    def _examples(
        self,
        split: str,
        questions: Iterable[tuple[int, Question]],
        images: bool,
        only: set[int] | None = None,
    ) -> Iterator[Example]:
        path = self.scenes_file(split) if self.has_scenes(split) else None
        scenes, files = self.scenes(split, only) if path else {}, self._parquet_files(split)
        rows = enumerate(self._image_column(files))
        for position, question in questions:
            image = None
            if images and files:
                image = next(data for row, data in rows if row == position)
            elif images:
                image = read_bytes(
                    self.root / (name := f"images/{split}/{question.image_filename}")
                )
                self._check(name, hashlib.sha256(image).hexdigest())
            scene = scene_of(question, scenes, path) if path else None
            yield Example(dataclasses.replace(question, split=split), scene, image, self.world)

    def _parquet_files(self, split: str) -> list[str]:
        return sorted(name for name in self._digests if name.startswith(f"data/{split}-"))

    def _image_column(self, names: Iterable[str]) -> Iterator[bytes]:
        import pyarrow.parquet as pq

        for name in names:
            with pq.ParquetFile(self._checked(name)) as file:
                for batch in file.iter_batches(100, columns=["image"]):
                    yield from (image["bytes"] for image in batch["image"].to_pylist())

    def _checked(self, name: str) -> Path:
        path = self.root / name
        if name in self._verified:
            return path
        if (digest := file_digest(path)) != self._digests.get(name):
            # Git on Windows rewrites line endings, which changes nothing that is read.
            digest = hashlib.sha256(read_bytes(path).replace(b"\r\n", b"\n")).hexdigest()
        self._check(name, digest)
        self._verified.add(name)
        return path

    def _check(self, name: str, digest: str) -> None:
        if digest != self._digests.get(name):
            raise InputError(
                f"{self.root / name} is not the file that {MANIFEST} lists: it was changed, or is "
                "another benchmark's. If that is intended, name the files instead of the folder"
            )


def exported_split(path: PathLike) -> tuple[BenchmarkFolder, str] | None:
    """The benchmark and split of a questions or scenes file that still lies in its folder."""
    file = Path(path).resolve()
    name = re.fullmatch(rf"CLEVR_(\w+)_{re.escape(file.parent.name)}\.json", file.name)
    try:
        folder = BenchmarkFolder(file.parent.parent) if name else None
    except InputError:
        return None  # CLEVR's own release has the same layout, and no manifest
    return (folder, name[1]) if folder and name and name[1] in folder.splits else None


def exported_world(*paths: PathLike | None) -> World | None:
    """The world of the first of these that is a benchmark, or a file that still lies in one."""
    for path in filter(None, paths):
        if Path(path, MANIFEST).is_file():
            return BenchmarkFolder(path).world
        if exported := exported_split(path):
            return exported[0].world
    return None
