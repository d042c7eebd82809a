"""Examples from a user's own files of questions, scenes and images."""

import dataclasses
import functools
import hashlib
import random
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxvqa.data.benchmarks import BenchmarkFolder, exported_split
from jaxvqa.data.chosen_world import chosen_world
from jaxvqa.data.datasets import ExampleList
from jaxvqa.data.files.questions import scene_of, stream_questions
from jaxvqa.data.files.scenes import read_scenes
from jaxvqa.data.image_folders import ImageFolder
from jaxvqa.data.vocabulary import words_of
from jaxvqa.errors import InputError, first_few
from jaxvqa.storage.files import PathLike, file_digest, read_bytes
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.errors import IllTypedProgram
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.worlds.loading import WorldSource

_HELD_OUT_SHARE = 0.1
_MIN_SCENES = 10


@dataclasses.dataclass(frozen=True)
class UserFiles:
    """What `read_examples` reads, for a caller that has yet to learn the world."""

    questions: PathLike
    scenes: PathLike | None = None
    images: PathLike | None = None


def read_examples(
    questions: PathLike,
    scenes: PathLike | None = None,
    images: PathLike | None = None,
    world: WorldSource | None = None,
    *,
    strict: bool = False,
) -> Iterator[Example]:
    """Each question with its scene, its image, or both.

    A malformed program is an error. An ill-typed one, which released CLEVR-Math has, gets a
    warning, and its question then counts as one without a program; with `strict` it is an error.
    The `world` is by default that of the benchmark which the files lie in, or else CLEVR's.
    """
    world = chosen_world(world, [scenes], [questions]) or CLEVR
    by_index = read_scenes(scenes, world) if scenes else None
    folder = ImageFolder(Path(images)) if images else None
    manifest, read = _Manifest(questions), functools.lru_cache(maxsize=64)(read_bytes)
    if scenes:
        manifest.check_scenes(scenes)
    ill_typed = []
    for question in stream_questions(questions, world):
        try:
            words_of(question.text)
            if question.program:
                programs.check(question.program, world)
        except InputError as error:
            if strict or not isinstance(error, IllTypedProgram):
                number = question.question_index
                raise InputError(f"{questions}: question {number}: {error}") from None
            ill_typed.append(question.question_index)
            question = dataclasses.replace(question, program=None)
        scene = scene_of(question, by_index, scenes or "") if by_index else None
        example = Example(question, scene, stated_world=world)
        if folder:
            path = folder.find(question, f"question {question.question_index}")
            manifest.check_image(question, path, read(path))
            named = dataclasses.replace(question, image_filename=str(path))
            example = Example(named, scene, read(path), world)
        yield example
    if ill_typed:
        warnings.warn(
            f"{questions}: {len(ill_typed)} ill-typed programs are ignored "
            f"(question {first_few(ill_typed)})",
            stacklevel=2,
        )


class _Manifest:
    """Notices scenes or images that are not those with which a benchmark's questions were made."""

    def __init__(self, questions: PathLike) -> None:
        self._exported, self._warned = exported_split(questions), False

    def check_scenes(self, path: PathLike) -> None:
        if self._exported:
            folder, split = self._exported
            if file_digest(path) != folder.digest(f"scenes/CLEVR_{split}_scenes.json"):
                self._differs(path, exported_split(path))

    def check_image(self, question: Question, path: Path, image: bytes) -> None:
        if self._exported and not self._warned:
            folder, split = self._exported
            listed = folder.digest(f"images/{split}/{question.image_filename}")
            if listed and listed != hashlib.sha256(image).hexdigest():
                beside = path.resolve().parent.parent.parent / "scenes"
                self._differs(
                    path, exported_split(beside / f"CLEVR_{path.parent.name}_scenes.json")
                )

    def _differs(self, path: PathLike, source: tuple[BenchmarkFolder, str] | None) -> None:
        """Detected scenes and altered images are fair to test on, but another draw's are not."""
        assert self._exported is not None
        folder, split = self._exported
        if source and not source[0].shares_scenes(source[1], folder, split):
            raise InputError(
                f"{path} belongs to other scenes than {split} of {folder.root} asks about"
            )
        self._warned = True
        warnings.warn(f"{path} is not the file that these questions were made with", stacklevel=2)


def split_by_scene(examples: Iterable[Example]) -> dict[str, ExampleList]:
    """A tenth of the scenes for "val", a tenth for "test", and the rest for "train"."""
    everything: Sequence[Example] = list(examples)
    scenes = sorted({example.question.image_index for example in everything})
    if len(scenes) < _MIN_SCENES:
        warnings.warn(
            f"with fewer than {_MIN_SCENES} scenes none can be held out, so training is "
            "validated on itself and nothing is tested",
            stacklevel=2,
        )
        return dict.fromkeys(("train", "val"), ExampleList(everything))
    rng = random.Random(0)
    held_out = rng.sample(scenes, 2 * round(_HELD_OUT_SHARE * len(scenes)))
    split_of = {scene: ("val", "test")[place % 2] for place, scene in enumerate(held_out)}
    # Files are often sorted by template or scene, and the first programs are the annotated ones.
    shuffled = rng.sample(everything, len(everything))
    return {
        name: ExampleList(
            e for e in shuffled if split_of.get(e.question.image_index, "train") == name
        )
        for name in ("train", "val", "test")
    }
