"""Which question each prediction is for. Where a file can be read in two ways, it is refused."""

import collections
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxvqa.data.files.fields import (
    ID_COLUMNS,
    IMAGE_COLUMNS,
    UNNAMED,
    all_present,
    column_name,
    is_blank,
    is_content,
    may_identify,
    read_id,
    without_zeros,
)
from jaxvqa.errors import InputError, did_you_mean, first_few
from jaxvqa.replies.mentions import answer_type
from jaxvqa.scoring.answer_keys import AnswerKey, Id
from jaxvqa.scoring.prediction_records import NUMBERING, PredictionFile, PredictionRecord
from jaxvqa.symbolic.questions import Answer, Question

ORDER = "order"  # as an id column: the predictions follow the questions
_REQUEST = "custom_id"  # a batch's name for each request
_COUNTED = re.compile(r"(.*?)(\d{1,18})")
_OUR_SPLIT = re.compile(r"train|val|test(?:_\w+)?")
Items = Sequence[PredictionRecord]


class Matching(NamedTuple):
    column: str | None
    items: Items
    positions: list[int | None]  # of each item's question, if it has one
    ids: list[Id]


def files_by_split(path: Path, key: AnswerKey, split: str | None) -> list[tuple[Path, str | None]]:
    """One file, or a folder's; each with the split that ends its name, as harnesses write it."""

    def named(file: Path) -> str | None:
        stem = "_" + re.sub(r"\W", "_", file.stem).removesuffix("_openended")
        fitting = [name for name in key.splits if name and stem.endswith(f"_{name}")]
        return max(fitting, key=len, default=None)

    if not path.is_dir():
        return [(path, named(path) if key.is_benchmark else None)]
    found: dict[str | None, list[Path]] = collections.defaultdict(list)
    for file in sorted(filter(Path.is_file, path.rglob("[!.]*"))):
        found[named(file)].append(file)
    if others := [file.name for file in found.pop(None, [])]:
        warnings.warn(f"{path}: named for no split, so not read: {first_few(others)}", stacklevel=2)
    chosen = {name: files for name, files in found.items() if split in (None, name)}
    if not chosen:
        raise InputError(f"{path}: no file's name ends in that of a split: {_listed(key.splits)}")
    for name, files in chosen.items():
        if len(files) > 1:
            raise InputError(f"{files[0]} and {files[1]} are both for {name}; keep one")
    return [(files[0], name) for name, files in chosen.items()]


def by_split(key: AnswerKey, items: Items, split: str | None) -> Iterator[tuple[AnswerKey, Items]]:
    """Each split numbers its questions from 0, so ids mean something only within one."""
    asked = key.splits
    given = [_split_of(item, asked) for item in items]
    named = list(dict.fromkeys(given))

    def of(name: str | None) -> Items:
        return [item for item, own in zip(items, given, strict=True) if own == name]

    if split is not None:
        if split not in (*asked, *named):
            raise InputError(f"no split is called {split!r}; there are {_listed(asked + named)}")
        if (len(named) > 1 and split not in named) or (len(asked) > 1 and split not in asked):
            raise InputError(f"only one of the two files has the split {split!r}")
        yield key.only(split) if split in asked else key, of(split) if split in named else items
    elif None not in named and set(named) & set(asked):
        yield from ((key.only(name), of(name)) for name in asked)
    elif (len(named) > 1 and len({item.id for item in items}) < len(items)) or _clash(asked, named):
        raise InputError(
            f"these are predictions for {_listed(named)}, and the questions are of "
            f"{_listed(asked)}; say which to score with --split"
        )
    elif len({question.question_index for question in key.questions}) < len(key.questions):
        raise InputError(f"the questions are of {_listed(asked)}; say which to score with --split")
    else:
        yield key, items


def _split_of(item: PredictionRecord, splits: list[str | None]) -> str | None:
    """As its column says, or its request's name, such as "test_2hop-17"."""
    if not is_blank(split := item.fields.get("split")):
        return str(split).strip()
    name = re.sub(r"[\W_]\d+$", "", str(item.fields.get(_REQUEST, ""))[:200])
    return name if name in splits or _OUR_SPLIT.fullmatch(name) else None


def _clash(asked: list[str | None], named: list[str | None]) -> bool:
    """Other tools' names, such as "validation", say nothing; and "test" fits any test split."""
    if not all(_OUR_SPLIT.fullmatch(name or "") for name in asked + named):
        return False
    return not any(
        f"{a}_".startswith(f"{b}_") or f"{b}_".startswith(f"{a}_") for a in asked for b in named
    )


def _listed(splits: list[str | None]) -> str:
    return first_few([name or "no named split" for name in dict.fromkeys(splits)])


def match(key: AnswerKey, file: PredictionFile, items: Items, id_column: str | None) -> Matching:
    if id_column == ORDER or not items:
        return _in_order(key, items)
    if id_column:
        if (column := column_name(id_column)) not in file.columns:
            hint = did_you_mean(column, file.columns)
            raise InputError(f"no column {id_column!r}{hint} in: {', '.join(file.columns[:12])}")
        matchings = list(_matchings(key, column, _ids(items, column)))
        if column == _REQUEST:
            matchings = [max(matchings, key=lambda matching: sum(_found(matching)))]
        return _only(matchings, items, key)
    familiar = all_present(ID_COLUMNS, file.columns)
    shared = [
        column
        for column in file.columns
        if column in key.id_fields and column != file.answer_column and UNNAMED not in column
    ]
    columns = dict.fromkeys([*familiar, *shared])
    matchings = [m for column in columns for m in _matchings(key, column, _ids(items, column))]
    alike = [m for m in matchings if m.column in shared and _is_join(m)]
    if key.own_ids and "question_id" in file.columns:
        # A question's position changes when its file is cut or sorted, as its own id does not.
        ids = _ids(items, "question_id")
        own = Matching("question_id", (), _placed(ids, key.own_ids), ids)
        alike = [own if _beats_position(own, m) else m for m in alike]
    if alike or familiar:
        return _only(alike or [m for m in matchings if m.column in familiar], items, key)
    if any(item.id is not None for item in file.items):
        ids = [item.id if item.id is not None else "" for item in items]
        return _only(list(_matchings(key, file.id_column, ids)), items, key)
    matching = _in_order(key, items)
    _check_order(key, file, matching)
    return matching


def _ids(items: Items, column: str) -> list[Id]:
    return [read_id(item.fields.get(column)) for item in items]


def _found(matching: Matching) -> Iterator[bool]:
    return (position is not None for position in matching.positions)


def _beats_position(own: Matching, other: Matching) -> bool:
    return other.column == "question_index" and sum(_found(own)) >= sum(_found(other))


def _is_join(matching: Matching) -> bool:
    """A column that both files have may agree here and there by chance, as a word count would."""
    placed = sum(_found(matching))
    return placed > (0 if matching.column in ID_COLUMNS else len(matching.ids) / 2)


def _matchings(key: AnswerKey, column: str | None, ids: list[Id]) -> Iterator[Matching]:
    """What a column's values could be: one of the questions' ids, or positions."""
    fields, count = key.id_fields, len(key.questions)
    positions: dict[Id, int] = {at: at for at in range(count)}
    if column in fields and (own := _placed(ids, fields[column])).count(None) < len(ids):
        yield Matching(column, (), own, ids)
        return
    tables = [t for name, t in fields.items() if _is_image(name) == _is_image(column or "")]
    if column == "doc_id":
        tables = [positions]
    elif column and (column == _REQUEST or column not in ID_COLUMNS) and not _is_image(column):
        tables.append(positions)
    if column in (NUMBERING, _REQUEST):
        tables.append({at + 1: at for at in range(count)})
    readings = [ids, *_counters(ids)] if column == _REQUEST else [ids]
    for table, reading in itertools.product(tables, readings):
        yield Matching(column, (), _placed(reading, table), ids)


def _counters(ids: list[Id]) -> Iterator[list[Id]]:
    """The numbers of "request-1", "request-2" and so on, if all the ids are so."""
    parts = [_COUNTED.fullmatch(str(each)[:200]) for each in ids]
    if all(parts) and len({part[1] for part in parts if part}) == 1:
        yield [read_id(part[2]) for part in parts if part]


def _placed(ids: list[Id], table: dict[Id, int]) -> list[int | None]:
    """Leading zeros count where both sides have them. A spreadsheet takes them off one side."""
    ours, theirs = _has_zeros(table), _has_zeros(ids)
    if ours != theirs:
        padded = table if ours else set(ids)
        if len(set(map(without_zeros, padded))) == len(padded):
            plain = {without_zeros(each): position for each, position in table.items()}
            return [plain.get(without_zeros(each)) for each in ids]
        if ours and len(set(ids)) < len(ids) and not table.keys().isdisjoint(ids):
            raise InputError("the ids have lost their leading zeros, without which some are alike")
    return list(map(table.get, ids))


def _has_zeros(ids: Iterable[Id]) -> bool:
    return any(isinstance(each, str) and each.isdigit() for each in ids)


def _is_image(column: str) -> bool:
    return column in IMAGE_COLUMNS or column.startswith("image")


def _only(matchings: list[Matching], items: Items, key: AnswerKey) -> Matching:
    """The matching that places the most predictions, unless another places as many elsewhere."""
    most = max((sum(_found(matching)) for matching in matchings), default=0)
    if not most:
        ids = f", such as {matchings[0].ids[0]!r}," if matchings else ""
        raise InputError(
            f"no id{ids} is a question's; if they are in order, pass --id_column=order"
        )
    first, *others = (matching for matching in matchings if sum(_found(matching)) == most)
    if rival := next((each for each in others if each.positions != first.positions), None):
        if first.column == rival.column == _REQUEST:
            raise InputError(
                f"{_REQUEST!r} could count from 0 or from 1; add the lines of the requests that "
                f"failed, or pass --id_column={_REQUEST} if it has the questions' own numbers"
            )
        names = " and ".join(dict.fromkeys(repr(m.column or "the ids") for m in (first, rival)))
        raise InputError(
            f"{names} can be matched with the questions in two ways; name a column that the "
            "questions have too with --id_column, or pass --id_column=order"
        )
    numbers = set(map(without_zeros, first.ids))
    if most < len(items) and numbers == {q.question_index + 1 for q in key.questions}:
        raise InputError(
            "each id is one more than a question's; if in order, pass --id_column=order"
        )
    return first._replace(items=items)


def _in_order(key: AnswerKey, items: Items) -> Matching:
    if (given := len(items)) > len(key.questions):
        # Blank lines may be spacing; any other surplus shifts every answer after it.
        items = [item for item in items if item.reply is not None]
        if len(items) != len(key.questions):
            raise InputError(
                f"{given} answers without ids for {len(key.questions)} questions; "
                "write one answer a line, or give each a question_index"
            )
    return Matching(None, items, list(range(len(items))), list(range(len(items))))


def _check_order(key: AnswerKey, file: PredictionFile, matching: Matching) -> None:
    """Goes by order only where no column could be an id, or that column says the same."""
    for column in file.columns:
        if column == file.answer_column or is_content(column) or len(key.questions) == 1:
            continue
        if _suggests_another_order(key, column, matching):
            raise InputError(
                f"the column {column!r} may say which question each prediction is for; pass "
                f"--id_column={column} if the questions have those ids, or --id_column=order"
            )
    if any(map(quotes_another, matching.items, key.questions)):
        raise InputError(
            "the predictions have no ids, and quote other questions than those in their places; "
            "if they are in order all the same, pass --id_column=order"
        )


def _suggests_another_order(key: AnswerKey, column: str, matching: Matching) -> bool:
    ids = _ids(matching.items, column)
    if theirs := key.columns.get(column):
        if ids == theirs[: len(ids)]:
            return False
        if set(ids) <= set(theirs):
            return True
    distinct, values = len(set(ids)), [item.fields.get(column) for item in matching.items]
    if may_identify(column) or _is_image(column):
        if distinct <= len(ids) / 2:
            return False
    elif distinct < max(2, 0.9 * len(ids)) or not all(map(_looks_like_id, values)):
        return False
    if placings := [m.positions for m in _matchings(key, column, ids) if all(_found(m))]:
        return any(positions != matching.positions for positions in placings)
    # Nothing in the questions matches, so only "request-1", "request-2" and so on shows the order.
    counters = [re.findall(r"\d{1,18}", str(each))[-1:] for each in ids]
    numbers = [int(counter[0]) for counter in counters if counter]
    return numbers not in ([*range(first, first + len(key.questions))] for first in (0, 1))


def _looks_like_id(value: object) -> bool:
    """A whole number or a short name, and not a measurement or a sentence."""
    is_name = isinstance(value, str) and re.fullmatch(
        r"(?!-?\d*\.\d+$)\S{1,200}(?: \S+){0,2}", value
    )
    return bool(is_name) or type(value) is int


def quotes_another(prediction: PredictionRecord, question: Question) -> bool:
    """Whether a prediction repeats another question than this one, or another true answer."""
    if are_rivals(prediction.truth, question.answer):
        return True
    quoted = prediction.question
    return quoted is not None and _letters(question.text) not in _letters(quoted)


def are_rivals(first: Answer | None, second: Answer | None) -> bool:
    """Whether two truths differ. One of another type, as the letter of a choice, says nothing."""
    types = {answer_type("" if each is None else each) for each in (first, second)}
    return first != second and len(types) == 1 and None not in types


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text.lower())
