"""CLEVR's question files, in the released and the generated dialect."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jaxvqa.errors import InputError
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.json_records import parse_records, plain_word, whole_number, write_records
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.failures import ProgramError
from jaxvqa.symbolic.programs import Node, Program
from jaxvqa.symbolic.questions import Answer, Question
from jaxvqa.symbolic.scenes import Scene

_INTEGER = re.compile(r"([-+]?[0-9]{1,18})(\.0*)?")
_IMAGE_NAME = re.compile(r"\bCLEVR_((?:train|val|test)\w*)_[0-9]+\.\w+$")
_CLEVR_SPLITS = {"train", "val", "test"}


def stream_questions(path: PathLike) -> Iterator[Question]:
    """The questions of a file, one at a time. Their programs are read but not yet checked."""
    return parse_records(path, "questions", question_from_json)


def read_questions(path: PathLike) -> list[Question]:
    return list(stream_questions(path))


def write_questions(path: PathLike, questions: Iterable[Question], info: dict[str, Any]) -> None:
    write_records(path, "questions", map(question_to_json, questions), info)


def scene_of(question: Question, scenes: Mapping[int, Scene], source: PathLike) -> Scene:
    """The scene that a question is about; `source` is the file that the scenes came from."""
    about = f"question {question.question_index} is about"
    if (scene := scenes.get(question.image_index)) is None:
        raise InputError(f"{source}: {about} image_index {question.image_index}, which is missing")
    # CLEVR numbers each split from zero, so the wrong file would otherwise go unnoticed.
    asked, found = (_IMAGE_NAME.search(each.image_filename or "") for each in (question, scene))
    if asked and found:
        if asked[1] != found[1]:
            raise InputError(f"{source}: {about} a {asked[1]} scene, not a {found[1]} scene")
    elif question.split != scene.split and {question.split, scene.split} <= _CLEVR_SPLITS:
        raise InputError(f"{source}: {about} a {question.split} scene, not a {scene.split} scene")
    return scene


def normalise_answer(value: Any) -> Answer | None:
    """3, 3.0 and "3" are one answer; so are true, "True" and "yes"."""
    if value is None or type(value) is int:
        return value
    if isinstance(value, list | dict):
        raise InputError("an answer must be a number or a word")
    text = plain_word(value)
    if match := _INTEGER.fullmatch(text):
        return int(match[1])
    return {"true": "yes", "false": "no"}.get(text, text) or None


def question_from_json(record: Any, position: int = 0) -> Question:
    if not isinstance(record, dict):
        raise InputError("not a JSON object")
    if "question" not in record:
        record = {plain_word(key).replace(" ", "_"): value for key, value in record.items()}
    if not isinstance(text := record.get("question"), str) or not text.strip():
        raise InputError("'question' is missing or empty")
    program = _program(record.get("program"))
    hops = len(programs.hop_positions(program or ())) or None
    if record.get("hops") is not None:
        hops = whole_number(record["hops"], "hops")
    index, filename, split = map(record.get, ("question_index", "image_filename", "split"))
    return Question(
        text=text,
        image_index=whole_number(record.get("image_index"), "image_index"),
        question_index=position if index is None else whole_number(index, "question_index"),
        program=program,
        answer=normalise_answer(record.get("answer")),
        image_filename=None if filename is None else str(filename),
        split=None if split is None else str(split),
        hops=hops,
    )


def question_despite_program(record: Any, position: int) -> tuple[Question, str | None]:
    """The question; and, if its flat program had to be left out as malformed, the cause."""
    try:
        return question_from_json(record, position), None
    except ProgramError as error:
        rest = {key: value for key, value in record.items() if plain_word(key) != "program"}
        return question_from_json(rest, position), str(error)


def question_to_json(question: Question) -> dict[str, Any]:
    record = {
        "question_index": question.question_index,
        "split": question.split,
        "image_index": question.image_index,
        "image_filename": question.image_filename,
        "question": question.text,
        "answer": question.answer,
        "hops": question.hops,
        "program": question.program
        and [
            {"function": n.operator, "inputs": n.inputs, "value_inputs": n.values}
            for n in question.program
        ],
    }
    return {key: value for key, value in record.items() if value is not None}


def _program(record: Any) -> Program | None:
    if not record:
        return None
    if isinstance(record, str):
        record = record.split()
    if not isinstance(record, list):
        raise InputError("'program' must be a list of nodes or of tokens")
    if all(isinstance(token, str) for token in record):
        return programs.to_nodes(record)
    return tuple(_node(node, position) for position, node in enumerate(record))


def _node(record: Any, position: int) -> Node:
    try:
        name = record.get("function") or record["type"]
        inputs = record.get("inputs") or ()
        values = record.get("value_inputs") or record.get("side_inputs") or ()
        if isinstance(inputs, str) or isinstance(values, str):
            raise TypeError
        return Node(
            name.strip().lower(),
            tuple(i if type(i) is int else whole_number(i, "an input") for i in inputs),
            tuple(str(normalise_answer(value)) for value in values),
        )
    except (AttributeError, KeyError, TypeError):
        raise InputError(
            f"program node {position} needs a 'function' or 'type', "
            "and lists for 'inputs' and 'value_inputs'"
        ) from None
