"""The questions to score against, with every way in which their file identifies them."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxvqa.data.benchmarks import BenchmarkFolder, exported_world
from jaxvqa.data.files.fields import (
    ID_COLUMNS,
    SCENE_COLUMNS,
    first_present,
    is_content,
    read_id,
    with_column_names,
)
from jaxvqa.data.files.questions import parse_questions, question_despite_program
from jaxvqa.errors import InputError
from jaxvqa.replies.mentions import (
    NUMBER,
    WORD,
    YES_NO,
    Wanted,
    answer_type,
    asked_type,
    wanted_for,
)
from jaxvqa.storage.files import PathLike
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.questions import Question
from jaxvqa.symbolic.world import World

Id = int | str


class AnswerVocabulary:
    """The possible answers of each type: the world's, and any others that some questions have."""

    def __init__(self, questions: Iterable[Question], world: World = CLEVR) -> None:
        others: dict[str, set[tuple[str, int | str]]] = defaultdict(set)
        for question in questions:
            if isinstance(answer := question.answer, str) and not wanted_for(answer, world):
                others[_type_of(question)] |= {(answer, answer), (spaced(answer), answer)}
        self._world, self._others = world, {k: frozenset(words) for k, words in others.items()}

    def wanted(self, question: Question) -> Wanted:
        known = None if question.answer is None else wanted_for(question.answer, self._world)
        if known and known.type == WORD:
            return known
        return Wanted(name := _type_of(question), self._others.get(name, frozenset()))


def _type_of(question: Question) -> str:
    if known := answer_type("" if question.answer is None else question.answer):
        return known
    return "shape" if (asked := asked_type(question.text)) in (NUMBER, YES_NO) else asked


@dataclasses.dataclass(frozen=True)
class AnswerKey:
    questions: Sequence[Question]
    other_ids: Sequence[dict[str, Id]]  # for each question, the fields that may identify it
    vocabulary: AnswerVocabulary
    is_benchmark: bool = False  # then each split stands alone, and need not be answered

    @functools.cached_property
    def splits(self) -> list[str | None]:
        return list(dict.fromkeys(question.split for question in self.questions))

    def only(self, split: str | None) -> "AnswerKey":
        kept = [at for at, question in enumerate(self.questions) if question.split == split]
        questions, ids = [self.questions[at] for at in kept], [self.other_ids[at] for at in kept]
        return AnswerKey(questions, ids, self.vocabulary)

    @functools.cached_property
    def columns(self) -> dict[str, list[Any]]:
        """The values of each field that may say which question is meant."""
        names = dict.fromkeys(name for ids in self.other_ids for name in ids)
        columns = {name: [ids.get(name) for ids in self.other_ids] for name in names}
        return {"question_index": [q.question_index for q in self.questions]} | columns

    @functools.cached_property
    def id_fields(self) -> dict[str, dict[Id, int]]:
        """For each field that tells all the questions apart, the position of each of its values."""
        columns: dict[str, list[Any]] = {
            "image_index": [question.image_index for question in self.questions],
            "image_filename": [question.image_filename for question in self.questions],
        }
        tables = {k: {v: at for at, v in enumerate(c)} for k, c in (columns | self.columns).items()}
        return {name: t for name, t in tables.items() if len(t) == len(self.questions)}


def read_answer_key(
    path: PathLike, split: str | None = None, world: World | None = None
) -> AnswerKey:
    """All the questions of a file; or those of a benchmark's `split`, or of its test splits."""
    if is_benchmark := Path(path).is_dir():
        world = (folder := BenchmarkFolder(path, world)).world
        files = {name: folder.questions_file(name) for name in folder.chosen(split)}
        entries = [
            entry for name, file in files.items() for entry in _entries(file, world, split=name)
        ]
    else:
        entries = list(_entries(path, world := world or exported_world(path) or CLEVR))
    questions, ids = zip(*entries, strict=True)
    return AnswerKey(questions, ids, AnswerVocabulary(questions, world), is_benchmark)


def _entries(
    path: PathLike, world: World, **stated: str
) -> Iterator[tuple[Question, dict[str, Id]]]:
    seen, scenes = set(), dict[Any, int]()

    def parse(record: Any, position: int) -> tuple[Question, dict[str, Id]]:
        if not isinstance(record, dict):
            raise InputError("not a JSON object")
        record = with_column_names(record) | stated
        question, _ = question_despite_program({"image_index": 0} | record, position, world)
        if "image_index" not in record:
            # Only intervals need the scene. It gets a number that no prediction's id can be.
            scene = record.get(first_present(SCENE_COLUMNS, record) or "")
            number = scenes.setdefault(position if scene is None else str(scene), len(scenes))
            question = dataclasses.replace(question, image_index=-1 - number)
        if question.answer is None:
            raise InputError("it has no 'answer', 'label' or 'ground_truth' to score against")
        if (question.split, question.question_index) in seen:
            raise InputError(f"question_index {question.question_index} is used twice")
        seen.add((question.split, question.question_index))
        return question, {
            name: read_id(value)
            for name, value in record.items()
            if name != ID_COLUMNS[0]
            and not is_content(name)
            and isinstance(value, str | int | float)
        }

    return parse_questions(path, parse)
