"""Scores anybody's predictions against a questions file."""

from pathlib import Path
from typing import Any, NamedTuple

from jaxvqa.data.chosen_world import chosen_world
from jaxvqa.data.files import fields
from jaxvqa.data.files.questions import normalise_answer
from jaxvqa.errors import InputError, first_few, located
from jaxvqa.scoring.answer_keys import AnswerKey, Id, read_answer_key
from jaxvqa.scoring.logs import ROW, with_question
from jaxvqa.scoring.matching import (
    ORDER,
    Matching,
    are_rivals,
    by_split,
    files_by_split,
    match,
    quotes_another,
)
from jaxvqa.scoring.prediction_files import read_predictions
from jaxvqa.scoring.prediction_records import PredictionFile, PredictionRecord, reply_in
from jaxvqa.scoring.scores import NO_SCENE, Score, judge
from jaxvqa.storage.files import PathLike
from jaxvqa.symbolic.questions import Question
from jaxvqa.worlds.loading import WorldSource

_MOST_MISMATCHED = 0.02  # a corrected question here and there is counted, not refused
Answered = list[tuple[Question, PredictionRecord]]


class ReadOptions(NamedTuple):
    """How to read a predictions file; `score_files` explains the fields."""

    answer_column: str | None = None
    id_column: str | None = None
    split: str | None = None
    strict: bool = False


def score_files(
    questions_path: PathLike,
    predictions_path: PathLike,
    answer_column: str | None = None,
    *,
    id_column: str | None = None,
    split: str | None = None,
    strict: bool = False,
    world: WorldSource | None = None,
    scenes: PathLike | None = None,
) -> Score:
    """Scores a file of predictions, or refuses it if it can be read in two ways.

    Args:
        questions_path: a file of questions, or the folder of a benchmark. For a log that holds
            each question and its truth beside the reply, it is that log again.
        predictions_path: a file; or a folder of files whose names end in those of their splits.
        answer_column, id_column: the predictions' replies and ids; "order" stands for no ids.
        split: the one split to score, where either file has several.
        strict: leaves unparsed a reply whose answer only the heuristic for reasoning finds.
        world: whose synonyms count, for questions that are not in a benchmark's folder.
        scenes: on which predictions that are programs are run, if not a benchmark's own.
    """
    if world is not None:
        world = chosen_world(world, [scenes], [questions_path])
    path, options = Path(predictions_path), ReadOptions(answer_column, id_column, split, strict)
    if not (path.exists() and Path(questions_path).exists() and path.samefile(questions_path)):
        return score_against(read_answer_key(questions_path, split, world, scenes), path, options)
    key = read_answer_key(path, split, world, scenes, _questions_of_log(path, answer_column))
    return score_against(key, path, options._replace(id_column=id_column or ORDER))


def _questions_of_log(path: Path, answer_column: str | None) -> list[dict[str, Any]]:
    """A log's records without their replies, none of which can then be taken for a truth."""
    file = None if path.is_dir() else read_predictions(path, answer_column)
    is_truth = file and file.answer_column in (*fields.TRUTH_COLUMNS, "program")
    if not file or (is_truth and not answer_column and "ground_truth" not in file.columns):
        raise InputError(
            f"{path}: this is the questions file; name its replies with --answer_column"
        )
    if not fields.first_present((*fields.QUESTION_COLUMNS, ROW), file.columns):
        raise InputError(f"{path}: it does not hold the questions; give them with --questions")
    records = [
        {k: v for k, v in item.fields.items() if k != file.answer_column and not fields.is_blank(v)}
        for item in file.items
    ]
    with located(path):
        for record in records:
            _check_truths(with_question(record))
    return list(filter(None, records))


def _check_truths(record: dict[str, Any]) -> None:
    """One tool's `answer` is the truth, and another's is what it found in the reply."""
    columns = fields.all_present(fields.TRUTH_COLUMNS, record)
    plain = [name for name in columns if not isinstance(record[name], list | dict)][:2]
    if len(plain) == 2 and "ground_truth" not in columns:
        first, second = plain
        if are_rivals(normalise_answer(record[first]), normalise_answer(record[second])):
            raise InputError(
                f"the truth could be under {first!r} or {second!r}, which differ; "
                "call it 'ground_truth'"
            )


def score_against(key: AnswerKey, path: Path, options: ReadOptions) -> Score:
    parts: dict[str | None, Score] = {}
    left_out = 0
    for file_path, named in files_by_split(path, key, options.split):
        file = read_predictions(file_path, options.answer_column)
        # A name is the weakest evidence, and counts only in a file that says nothing itself.
        split = options.split or (named if path.is_dir() or "split" not in file.columns else None)
        with located(file_path):
            found, answered, unasked = _score(key, file, options._replace(split=split))
            if options.answer_column is None:
                _check_replies(key, found, answered, file, options.strict)
        parts, left_out = parts | found, left_out + unasked
    return _joined(
        {name: parts[name] for name in (*key.splits, None) if name in parts}, key, left_out
    )


def _joined(parts: dict[str | None, Score], key: AnswerKey, left_out: int) -> Score:
    every = list(parts.values())
    named = key.is_benchmark or len(parts) > 1
    return Score(
        verdicts=tuple(verdict for part in every for verdict in part.verdicts),
        duplicate_ids=tuple(each for part in every for each in part.duplicate_ids),
        unknown_ids=tuple(each for part in every for each in part.unknown_ids),
        mismatched_ids=tuple(each for part in every for each in part.mismatched_ids),
        answer_column=every[0].answer_column,
        id_column=next((part.id_column for part in every if part.id_column), None),
        failed_ids=tuple(each for part in every for each in part.failed_ids),
        other_splits=left_out,
        splits={str(name): part for name, part in parts.items()} if named else {},
        unanswered_splits=tuple(str(s) for s in key.splits if key.is_benchmark and s not in parts),
    )


def _score(
    whole: AnswerKey, file: PredictionFile, options: ReadOptions
) -> tuple[dict[str | None, Score], Answered, int]:
    """Each split's score, the questions with their predictions, and how many those leave over."""
    parts, answered, left_out = {}, Answered(), len(file.items)
    for key, items in by_split(whole, file.items, options.split):
        if items or not whole.is_benchmark:
            name = key.splits[0] if len(key.splits) == 1 else None
            parts[name] = _score_split(
                key, file, match(key, file, items, options.id_column), options, answered
            )
            left_out -= len(items)
    return parts, answered, left_out


def _score_split(
    key: AnswerKey,
    file: PredictionFile,
    matching: Matching,
    options: ReadOptions,
    answered: Answered,
) -> Score:
    first: dict[int, PredictionRecord] = {}
    duplicate: list[int] = []
    unknown: list[Id] = []
    failed: set[int] = set()
    for item, position, own in zip(matching.items, matching.positions, matching.ids, strict=True):
        if position is None:
            unknown.append(f"doc_id {own}" if matching.column == "doc_id" else own)
        elif item.failed:
            failed.add(position)
        elif position in first:
            duplicate.append(key.questions[position].question_index)
        else:
            first[position] = item
    pairs = [(key.questions[at], first[at]) for at in sorted(first)]
    answered += pairs
    mismatched = tuple(q.question_index for q, item in pairs if quotes_another(item, q))
    if len(mismatched) > max(1, _MOST_MISMATCHED * len(pairs)) and options.id_column != ORDER:
        raise InputError(
            f"{len(mismatched)} of {len(pairs)} predictions quote another question or true answer "
            f"than the questions have (question {first_few(mismatched)}), so they were made for "
            "another benchmark or split. If they only reword the questions, remove that column"
        )
    verdicts = tuple(
        judge(question, first.get(at), key.vocabulary, options.strict, key.scene_of)
        for at, question in enumerate(key.questions)
    )
    if unrun := [each.question.question_index for each in verdicts if each.error == NO_SCENE]:
        raise InputError(
            f"the replies to question {first_few(unrun)} are programs; to run them, pass --scenes"
        )
    return Score(
        verdicts,
        duplicate_ids=tuple(dict.fromkeys(duplicate)),
        unknown_ids=tuple(unknown),
        mismatched_ids=mismatched,
        answer_column=file.answer_column,
        id_column=matching.column,
        failed_ids=tuple(key.questions[at].question_index for at in sorted(failed - first.keys())),
    )


def _check_replies(
    key: AnswerKey,
    parts: dict[str | None, Score],
    answered: Answered,
    file: PredictionFile,
    strict: bool,
) -> None:
    """Refuses a file in which another column could be the replies, and would score otherwise."""
    scored = sum(part.accuracy.correct for part in parts.values())
    rivals = fields.all_present(fields.REPLY_COLUMNS, file.columns)[1:]
    if file.answer_column in fields.TRUTH_COLUMNS and scored == len(answered):
        rivals = [name for name in file.columns if not fields.is_familiar(name)]
        if "program" in file.columns and "ground_truth" not in file.columns:
            rivals.append("program")
    for column in rivals:
        try:
            replies = [reply_in(item.fields, column, column) for _, item in answered]
        except InputError:
            continue  # it holds lists or objects, which are no replies
        verdicts = [
            judge(question, PredictionRecord(None, reply), key.vocabulary, strict, key.scene_of)
            for (question, _), reply in zip(answered, replies, strict=True)
        ]
        correct = sum(verdict.status == "correct" for verdict in verdicts)
        # Without scenes to run it on, a mere "program" may well be the questions' own.
        has_replies = any(v.rule or (v.program and column != "program") for v in verdicts)
        if correct != scored and has_replies:
            raise InputError(
                f"the replies could be under {file.answer_column!r} or {column!r}, which score "
                "differently; say which with --answer_column"
            )
