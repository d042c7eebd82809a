"""Examples from a user's own files of questions, scenes and images."""

import dataclasses
import functools
import random
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxvqa.data.datasets import ExampleList
from jaxvqa.data.images import SUFFIXES, image_number
from jaxvqa.data.vocabulary import words_of
from jaxvqa.errors import InputError, first_few
from jaxvqa.storage.files import PathLike, read_bytes
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.failures import IllTypedProgram, MalformedProgram
from jaxvqa.symbolic.question_files import scene_of, stream_questions
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.symbolic.scene_files import read_scenes

_HELD_OUT_SHARE = 0.1
_MIN_SCENES = 10


def read_examples(
    questions: PathLike, scenes: PathLike | None = None, images: PathLike | None = None
) -> Iterator[Example]:
    """Each question with its scene, its image, or both.

    A malformed program is an error. An ill-typed one, which released CLEVR-Math has, gets a
    warning, and its question then counts as one without a program.
    """
    by_index = read_scenes(scenes) if scenes else None
    folder = _ImageFolder(Path(images)) if images else None
    ill_typed = []
    for question in stream_questions(questions):
        try:
            words_of(question.text)
            if question.program:
                programs.check(question.program)
        except IllTypedProgram:
            ill_typed.append(question.question_index)
            question = dataclasses.replace(question, program=None)
        except (MalformedProgram, InputError) as error:
            raise InputError(f"{questions}: question {question.question_index}: {error}") from None
        example = Example(
            question, scene_of(question, by_index, scenes or "") if by_index else None
        )
        yield folder.attach(example) if folder else example
    if ill_typed:
        named = first_few(ill_typed)
        warnings.warn(
            f"{questions}: {len(ill_typed)} ill-typed programs are ignored (question {named})",
            stacklevel=2,
        )


class _ImageFolder:
    """Finds an image by a question's `image_filename`, or else by the number in a file's name."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder of images")
        self._folder = folder
        self._read = functools.lru_cache(maxsize=64)(read_bytes)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_number: dict[int, list[Path]] = defaultdict(list)
        for path in sorted(folder.rglob("[!.]*")):
            if path.suffix.lower() in SUFFIXES:
                self._by_stem[path.stem].append(path)
                if (number := image_number(path)) is not None:
                    self._by_number[number].append(path)

    def attach(self, example: Example) -> Example:
        path = self._find(example.question)
        question = dataclasses.replace(example.question, image_filename=str(path))
        return Example(question, example.scene, self._read(path))

    def _find(self, question: Question) -> Path:
        if question.image_filename:
            wanted = Path(question.image_filename.replace("\\", "/"))
            found = self._by_stem[wanted.stem]
            found = [path for path in found if path.name == wanted.name] or found
        else:
            found = self._by_number[question.image_index]
        if len(found) != 1:
            name = question.image_filename or f"image {question.image_index}"
            cause = f"could be {found[0]} or {found[1]}" if found else "is missing"
            raise InputError(
                f"{self._folder}: question {question.question_index} is about {name}, which {cause}"
            )
        return found[0]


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
