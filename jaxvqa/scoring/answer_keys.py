"""The questions to score against, with every way in which their file identifies them."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxvqa.data.benchmarks import BenchmarkFolder
from jaxvqa.data.files.fields import ID_COLUMNS, read_id, with_column_names
from jaxvqa.data.files.questions import parse_questions, question_despite_program
from jaxvqa.errors import InputError
from jaxvqa.evaluation.hop_counts import hop_count
from jaxvqa.storage.files import PathLike
from jaxvqa.symbolic.questions import Question

Id = int | str


@dataclasses.dataclass(frozen=True)
class AnswerKey:
    questions: Sequence[Question]
    other_ids: Sequence[dict[str, Id]]  # for each question, its ids besides `question_index`
    is_benchmark: bool = False  # then each split stands alone, and need not be answered

    @functools.cached_property
    def splits(self) -> list[str | None]:
        return list(dict.fromkeys(question.split for question in self.questions))

    def only(self, split: str | None) -> "AnswerKey":
        kept = [at for at, question in enumerate(self.questions) if question.split == split]
        return AnswerKey([self.questions[at] for at in kept], [self.other_ids[at] for at in kept])

    @functools.cached_property
    def id_fields(self) -> dict[str, dict[Id, int]]:
        """For each field that tells all the questions apart, the position of each of its values."""
        fields: dict[str, list[Any]] = {
            "question_index": [q.question_index for q in self.questions]
        }
        fields |= {name: [ids.get(name) for ids in self.other_ids] for name in self.other_ids[0]}
        fields["image_index"] = [question.image_index for question in self.questions]
        fields["image_filename"] = [question.image_filename for question in self.questions]
        tables = {name: {v: at for at, v in enumerate(each)} for name, each in fields.items()}
        return {name: t for name, t in tables.items() if len(t) == len(self.questions)}


def read_answer_key(path: PathLike, split: str | None = None) -> AnswerKey:
    """All the questions of a file; or those of a benchmark's `split`, or of its test splits."""
    if not Path(path).is_dir():
        questions, ids = zip(*_entries(path), strict=True)
        return AnswerKey(questions, ids)
    folder = BenchmarkFolder(path)
    entries = [
        entry
        for name in folder.chosen(split)
        for entry in _entries(folder.questions_file(name), split=name)
    ]
    return AnswerKey([question for question, _ in entries], [ids for _, ids in entries], True)


def _entries(path: PathLike, **stated: str) -> Iterator[tuple[Question, dict[str, Id]]]:
    seen = set()

    def parse(record: Any, position: int) -> tuple[Question, dict[str, Id]]:
        if isinstance(record, dict):
            # Scoring looks at no image, so a file need not name one.
            record = {"image_index": 0} | with_column_names(record) | stated
        question, _ = question_despite_program(record, position)
        if question.answer is None:
            raise InputError("it has no 'answer', 'label' or 'ground_truth' to score against")
        if (question.split, question.question_index) in seen:
            raise InputError(f"question_index {question.question_index} is used twice")
        seen.add((question.split, question.question_index))
        if question.hops is None and (hops := hop_count(question)):
            question = dataclasses.replace(question, hops=hops)
        return question, {name: read_id(record[name]) for name in ID_COLUMNS[1:] if name in record}

    return parse_questions(path, parse)
