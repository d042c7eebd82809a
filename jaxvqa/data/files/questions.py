"""Question files: CLEVR's, in the released and the generated dialect, and other people's tables."""

import decimal
import functools
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from jaxvqa.data.files import gqa
from jaxvqa.data.files.fields import (
    IMAGE_COLUMNS,
    TRUTH_COLUMNS,
    Columns,
    column_name,
    first_present,
    is_blank,
    with_column_names,
)
from jaxvqa.data.files.tables import (
    TABLE_SUFFIXES,
    binary_rows,
    split_table,
    under_header,
    unfenced,
)
from jaxvqa.errors import InputError, located
from jaxvqa.replies.free_text import find_answer, find_statement
from jaxvqa.replies.mentions import NUMBER, asked_type, wanted_words
from jaxvqa.storage.files import PathLike, read_text
from jaxvqa.storage.json_records import (
    Parsed,
    parse_records,
    plain_word,
    read_records,
    whole_number,
)
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.programs import Node, Program
from jaxvqa.symbolic.questions import Answer, Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import COMMON_ANSWERS, World
from jaxvqa.worlds.loading import WorldSource, load_world

_NUMBER = re.compile(r"[-+]?[0-9]{1,18}(?:,0{1,2}|\.|\.[0-9]+)?(?:e[-+]?[0-9]{1,2})?")
# As spreadsheets, pandas and databases write a value that they lack.
_MISSING = re.compile(r"|nan|null|<na>|#?n/a|#[a-z/0]+[!?]")
_FEW_WORDS = re.compile(r"(?!.*\b(?:is|are)\b)[\w'-]+(?: [\w'-]+){0,2}")
_IMAGE_NAME = re.compile(r"\bCLEVR_((?:train|val|test)\w*)_[0-9]+\.\w+$")
_IMAGE_SUFFIX = re.compile(r"\.(?:png|jpe?g|webp|bmp)$", re.I)
_CLEVR_SPLITS = {"train", "val", "test"}


def stream_questions(path: PathLike, world: World = CLEVR) -> Iterator[Question]:
    """The questions of a file, one at a time. Their programs are read but not yet checked."""
    return parse_questions(path, functools.partial(question_from_json, world=world))


def parse_questions(path: PathLike, parse: Callable[[Any, int], Parsed]) -> Iterator[Parsed]:
    """`parse(record, position)` of each record of a JSON file or a table."""
    return parse_records(path, "questions", parse, _records)


def _records(path: PathLike, key: str) -> Iterator[Any]:
    columns = Columns("question")
    rows = binary_rows(path, columns)
    if rows is None and Path(path).suffix.lower() not in TABLE_SUFFIXES:
        for record in read_records(path, key):
            yield from _unwrapped(record)
        return
    text = unfenced(read_text(path)) if rows is None else ""
    with located(path):
        records = under_header(rows or split_table(text, True, columns) or [], columns)
        if records is None:
            raise InputError("no column is headed 'question'")
    cells = ({k: v for k, v in row.items() if not is_blank(v)} for _, row in records)
    yield from filter(None, cells)


def _unwrapped(record: Any) -> Iterable[Any]:
    """The questions in an object that lists them under some key, or maps ids to them."""

    def is_question(value: Any) -> bool:
        return isinstance(value, dict) and (
            "question" in value or "question" in map(column_name, value)
        )

    if isinstance(record, list) and [*map(type, record[::2])] == [str, int] and len(record) == 3:
        return [dict(zip(("question", "answer", "image_index"), record, strict=True))]  # Easy-VQA's
    if not isinstance(record, dict) or not record or is_question(record):
        return [record]
    if all(map(is_question, record.values())):
        return [{"id": key} | value for key, value in record.items()]
    lists = [v for v in record.values() if isinstance(v, list) and v and is_question(v[0])]
    return lists[0] if len(lists) == 1 else [record]


def read_questions(path: PathLike, world: WorldSource = CLEVR) -> list[Question]:
    return list(stream_questions(path, load_world(world)))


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
    ours, theirs = question.image_filename, scene.image_filename
    if ours and theirs and ours != theirs and _stem(ours) != _stem(theirs):
        raise InputError(
            f"{source}: {about} {ours}, but the scene with its image_index, "
            f"{question.image_index}, is of {theirs}"
        )
    return scene


def _stem(filename: str) -> str:
    """A picture may have been converted to another format, or moved to another folder."""
    return PureWindowsPath(filename).stem.lower()


def normalise_answer(value: Any, question: str = "", world: World = CLEVR) -> Answer | None:
    """3, 3.0 and "3" are one answer; so are true and "yes", or "ball" and "sphere".

    Longer text is read as a model's reply is: `<answer> 3 </answer>` and "There are 3." are 3.
    """
    if value is None or type(value) is int:
        return value
    if isinstance(value, list | dict):
        raise InputError("an answer must be a number or a word")
    if isinstance(text := _plain(value), str) and spaced(text) not in world.answers:
        if not (_MISSING.fullmatch(text) or _FEW_WORDS.fullmatch(text)):
            text = _plain(find_answer(text, None) or text)
        asked = asked_type(question)
        if isinstance(text, str) and (_is_sentence(text) or asked == NUMBER):
            found, _ = find_statement(text, wanted_words(asked, world), question)
            text = text if found is None else found
    if isinstance(text, int):
        return text
    if spaced(text) in world.answers:
        return world.answers[spaced(text)]
    return None if _MISSING.fullmatch(text) else COMMON_ANSWERS.get(text, text)


def _is_sentence(text: str) -> bool:
    return " " in text and not _FEW_WORDS.fullmatch(text)


def _plain(value: Any) -> Answer:
    if not _NUMBER.fullmatch(text := plain_word(value)):
        return text
    number = decimal.Decimal(text.replace(",", ".")).normalize()
    return int(number) if number == int(number) else f"{number:f}"


def question_from_json(record: Any, position: int = 0, world: World = CLEVR) -> Question:
    if not isinstance(record, dict):
        raise InputError("not a JSON object")
    record = with_column_names(record)
    if not isinstance(text := record.get("question"), str) or not text.strip():
        raise InputError("'question' is missing or empty")
    converted = None
    if world.is_open:
        with located(f"question {record.get('id', position)}"):
            converted, record = gqa.program_of(record), gqa.question_fields(record) | record
    program = converted or _program(record.get("program"), world)
    hops = len(programs.hop_positions(program or (), world)) or None
    if record.get("hops") is not None:
        hops = whole_number(record["hops"], "hops")
    index, split, filename = record.get("question_index"), record.get("split"), _image_name(record)
    image_index = record.get("image_index")
    if image_index is None and filename is not None:
        # CLEVR ends an image's name with its number. Any other is found by its name alone.
        number = re.search(r"(\d{1,18})\.\w+$", filename)
        image_index = number[1] if number else zlib.crc32(filename.encode(errors="replace"))
    return Question(
        text=text,
        image_index=whole_number(image_index, "image_index"),
        question_index=position if index is None else whole_number(index, "question_index"),
        program=program,
        answer=_truth(record, world),
        image_filename=filename,
        split=None if split is None else str(split),
        hops=hops,
        template=name if isinstance(name := record.get("template"), str) else None,
        id=_text_of(record, "question_id", "id"),
        type=_text_of(record, "type", "question_type", "category"),
    )


def _text_of(record: dict[str, Any], *columns: str) -> str | None:
    found = (str(record[k]).strip() for k in columns if isinstance(record.get(k), str | int))
    return next(filter(None, found), None)


def _image_name(record: dict[str, Any]) -> str | None:
    if (filename := record.get("image_filename")) is not None:
        return str(filename)
    names = (record.get(column) for column in (*IMAGE_COLUMNS, "id"))
    return next((n for n in names if isinstance(n, str) and _IMAGE_SUFFIX.search(n)), None)


def _truth(record: dict[str, Any], world: World) -> Answer | None:
    """A `ground_truth` beside an `answer` shows that the latter is some model's."""
    column = "ground_truth" if "ground_truth" in record else first_present(TRUTH_COLUMNS, record)
    return normalise_answer(record.get(column or ""), record["question"], world)


def question_despite_program(
    record: Any, position: int, world: World
) -> tuple[Question, str | None]:
    """The question; and, if its flat program had to be left out as malformed, the cause."""
    try:
        return question_from_json(record, position, world), None
    except ProgramError as error:
        rest = {key: value for key, value in record.items() if plain_word(key) != "program"}
        return question_from_json(rest, position, world), str(error)


def question_to_json(question: Question) -> dict[str, Any]:
    record = {
        "question_index": question.question_index,
        "question_id": question.id,
        "split": question.split,
        "image_index": question.image_index,
        "image_filename": question.image_filename,
        "question": question.text,
        "answer": question.answer,
        "hops": question.hops,
        "template": question.template,
        "type": question.type,
        "program": question.program
        and [
            {"function": n.operator, "inputs": n.inputs, "value_inputs": n.values}
            for n in question.program
        ],
    }
    return {key: value for key, value in record.items() if value is not None}


def _program(record: Any, world: World) -> Program | None:
    if not record:
        return None
    if isinstance(record, str):
        record = record.split()
    if not isinstance(record, list):
        raise InputError("'program' must be a list of nodes or of tokens")
    if all(isinstance(token, str) for token in record):
        return programs.to_nodes(record, world)
    nodes = tuple(_node(node, position) for position, node in enumerate(record))
    return nodes if world is CLEVR else programs.as_written_here(nodes, world)


def _node(record: Any, position: int) -> Node:
    try:
        name = record.get("function") or record["type"]
        inputs = record.get("inputs") or ()
        values = record.get("value_inputs") or record.get("side_inputs") or ()
        if isinstance(inputs, str) or isinstance(values, str):
            raise TypeError
        return _shared_node(name, len(inputs), *inputs, *values)
    except (AttributeError, KeyError, TypeError):
        raise InputError(
            f"program node {position} needs a 'function' or 'type', "
            "and lists for 'inputs' and 'value_inputs'"
        ) from None


@functools.lru_cache(maxsize=1 << 14, typed=True)
def _shared_node(name: str, inputs: int, *arguments: Any) -> Node:
    """A large file has few distinct nodes, so its programs cost little to read and to hold."""
    return Node(
        name.strip().lower(),
        tuple(i if type(i) is int else whole_number(i, "an input") for i in arguments[:inputs]),
        tuple(str(_plain(value)) for value in arguments[inputs:]),
    )
