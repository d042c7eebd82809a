"""The questions to score against, with every way in which their file identifies them."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxvqa.data.benchmarks import BenchmarkFolder, exported_split, exported_world
from jaxvqa.data.files.fields import (
    ID_COLUMNS,
    SCENE_COLUMNS,
    first_present,
    is_content,
    read_id,
    with_column_names,
)
from jaxvqa.data.files.gqa import world_of_files
from jaxvqa.data.files.questions import parse_questions, question_despite_program
from jaxvqa.data.user_files import read_examples
from jaxvqa.errors import InputError
from jaxvqa.replies.mentions import (
    NUMBER,
    PHRASE,
    WORD,
    YES_NO,
    Wanted,
    answer_type,
    asked_type,
    wanted_for,
    wanted_words,
)
from jaxvqa.scoring.logs import with_question
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.json_records import parse_records
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World

Id = int | str
SceneOf = Callable[[Question], Scene | None]


class AnswerVocabulary:
    """The possible answers of each type: the world's, and any others that some questions have."""

    def __init__(self, questions: Iterable[Question], world: World = CLEVR) -> None:
        self.world = world
        others: dict[str, set[tuple[str, int | str]]] = defaultdict(set)
        for question in questions:
            if isinstance(answer := question.answer, str) and (name := self._open_type(question)):
                others[name] |= {(answer, answer), (spaced(answer), answer)}
        if world.is_open:
            others[PHRASE] |= wanted_words(PHRASE, world).others
        self._others = {name: frozenset(words) for name, words in others.items()}

    def wanted(self, question: Question) -> Wanted:
        known = None if question.answer is None else wanted_for(question.answer, self.world)
        if known and known.type == WORD:
            return known
        name = known.type if known else _type_of(question)
        return Wanted(name, self._others.get(name, frozenset()))

    def _open_type(self, question: Question) -> str | None:
        """The type to which a question's answer adds a word, if the world's are not all."""
        if known := wanted_for(question.answer or "", self.world):
            return PHRASE if known.type == PHRASE else None
        return _type_of(question)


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
    scene_of: SceneOf = lambda _: None  # for predictions that are programs

    @functools.cached_property
    def splits(self) -> list[str | None]:
        return list(dict.fromkeys(question.split for question in self.questions))

    @functools.cached_property
    def own_ids(self) -> dict[Id, int]:
        """The position of each `Question.id`, if those tell all the questions apart."""
        ids = {read_id(q.id): at for at, q in enumerate(self.questions) if q.id is not None}
        return ids if len(ids) == len(self.questions) else {}

    def only(self, split: str | None) -> "AnswerKey":
        kept = [at for at, question in enumerate(self.questions) if question.split == split]
        questions, ids = [self.questions[at] for at in kept], [self.other_ids[at] for at in kept]
        return AnswerKey(questions, ids, self.vocabulary, scene_of=self.scene_of)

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
    path: PathLike,
    split: str | None = None,
    world: World | None = None,
    scenes: PathLike | None = None,
    records: Iterable[dict[str, Any]] | None = None,
) -> AnswerKey:
    """All the questions of a file; or those of a benchmark's `split`, or of its test splits.

    `scenes` are in place of any that a benchmark has. `records` are the file's, if they are read.
    """
    files: dict[str | None, PathLike] = {None: path}
    if is_benchmark := Path(path).is_dir():
        world = (folder := BenchmarkFolder(path, world)).world
        files = {name: folder.questions_file(name) for name in folder.chosen(split)}
        if scenes and len(files) > 1:
            raise InputError("each split has its own scenes; say whose these are with --split")
    world = world or exported_world(path) or world_of_files(path) or CLEVR
    entries = [
        each for name, file in files.items() for each in _entries(file, world, name, records)
    ]
    questions, ids = zip(*entries, strict=True)

    @functools.cache
    def scenes_of(name: str | None) -> dict[tuple[str | None, int], Scene | None]:
        examples = _with_scenes(files[name], scenes, world)
        return {(name or e.question.split, e.question.question_index): e.scene for e in examples}

    def scene_of(question: Question) -> Scene | None:
        found = scenes_of(question.split if is_benchmark else None)
        return found.get((question.split, question.question_index))

    return AnswerKey(questions, ids, AnswerVocabulary(questions, world), is_benchmark, scene_of)


def _with_scenes(questions: PathLike, scenes: PathLike | None, world: World) -> Iterable[Example]:
    if not scenes and (exported := exported_split(questions)):
        folder, split = exported
        scenes = folder.scenes_file(split) if folder.has_scenes(split) else None
    return read_examples(questions, scenes, world=world) if scenes else ()


def _entries(
    path: PathLike, world: World, split: str | None, records: Iterable[Any] | None
) -> Iterator[tuple[Question, dict[str, Id]]]:
    seen, scenes = set(), dict[Any, int]()

    def parse(record: Any, position: int) -> tuple[Question, dict[str, Id]]:
        if not isinstance(record, dict):
            raise InputError("not a JSON object")
        record = with_question(with_column_names(record)) | ({"split": split} if split else {})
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

    if records is None:
        return parse_questions(path, parse)
    return parse_records(path, "questions", parse, lambda *_: records)
