"""Checks what a world declares, and gives it one spelling. Each message names the place."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from jaxvqa.errors import InputError, did_you_mean, located
from jaxvqa.symbolic.operators.definition import SET, Operator

MAX_ATTRIBUTES, MAX_NAMES, MAX_LETTERS = 64, 20_000, 100
MAX_NAME_WORDS = 10  # counting punctuation marks
# Programs, patterns and templates give these a meaning of their own.
_MARKS = re.compile(r"[\[\]{}<>,:|\0-\x1f]")
# Each would give an attribute's operator, such as `equal_integer`, the name of another.
_RESERVED = ("integer", "among", "not", "unique", "count", "exist")
_IN_FLAT_PROGRAMS = ("scene", "original", "hold")

Names = dict[str, tuple[str, ...]]


def spaced(name: str) -> str:
    return name.replace("_", " ")


@functools.lru_cache(maxsize=4096)
def snake_case(key: str) -> str:
    """One spelling for "Hair Color", "hairColor" and "hair_color"."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()).strip("_")


def checked(declared: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `World`."""
    attributes = _attributes(declared["attributes"])
    relations = _names(declared["relations"], "relations", may_be_empty=True)
    categories = _categories(declared["categories"], attributes)
    operators = _operators(declared["operators"])
    groups = [
        *(_with_categories(name, attributes, categories) for name in attributes),
        dict.fromkeys(relations, ""),
        *(dict.fromkeys(operator.values, "") for operator in operators.values()),
    ]
    known = {"thing", *(key for group in groups for pair in group.items() for key in pair if key)}
    said_as = {key: [word] for key, word in _table(declared["said_as"], "said_as").items()}
    tables = {key: _words(declared[key], key, known) for key in ("synonyms", "spellings")}
    tables["said_as"] = _words(said_as, "said_as", known)
    for group in groups:
        _check_distinct(group, tables)
    templates = declared["templates"]
    if not isinstance(templates, list | tuple) or not all(isinstance(t, dict) for t in templates):
        raise InputError("templates: expected a list of templates")
    return tables | {
        "attributes": attributes,
        "relations": relations,
        "categories": categories,
        "said_as": {key: word for key, (word,) in tables["said_as"].items()},
        "templates": tuple(templates),
        "operators": operators,
        "shared_operators": _names(declared["shared_operators"], "shared_operators", True),
    }


def _table(value: Any, place: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise InputError(f'{place}: expected a table of names, like {{"name": [...]}}')
    return value


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).removesuffix(".")


def _name(value: Any, place: str) -> str:
    if not isinstance(value, str | int) or not re.search(r"[^\W_]", name := _plain(str(value))):
        raise InputError(f"{place}: expected a word, not {value!r}")
    if mark := _MARKS.search(name):
        raise InputError(f"{place}: {name!r} has {mark[0]!r}, which no name may have")
    if len(name) > MAX_LETTERS or len(re.findall(r"\w+|\S", spaced(name))) > MAX_NAME_WORDS:
        raise InputError(
            f"{place}: a name has at most {MAX_LETTERS} letters, {MAX_NAME_WORDS} words"
        )
    return name


def _names(values: Any, place: str, may_be_empty: bool = False) -> tuple[str, ...]:
    if isinstance(values, str) or not isinstance(values, Sequence) or not (values or may_be_empty):
        raise InputError(f"{place}: expected a list of words, not {values!r}")
    if len(values) > MAX_NAMES:
        raise InputError(f"{place}: a list has at most {MAX_NAMES:,} names")
    names: dict[str, str] = {}
    for index, value in enumerate(values):
        name = _name(value, f"{place}[{index}]")
        if spaced(name) in names:
            raise InputError(f"{place}[{index}]: {name!r} is repeated")
        names[spaced(name)] = name
    return tuple(names.values())


def _attributes(declared: Any) -> Names:
    if not 1 <= len(_table(declared, "attributes")) <= MAX_ATTRIBUTES:
        raise InputError(f"attributes: a world has from 1 to {MAX_ATTRIBUTES} of them")
    attributes: Names = {}
    for key, values in declared.items():
        if not (name := snake_case(key)) or name in _RESERVED:
            raise InputError(f"attributes: no attribute can be called {key!r}")
        if name in attributes:
            raise InputError(f"attributes: {name!r} is repeated")
        attributes[name] = _names(values, f"attributes.{key}")
    return attributes


def _categories(declared: Any, attributes: Names) -> Names:
    categories: Names = {}
    values = [value for each in attributes.values() for value in each]
    for key, listed in _table(declared, "categories").items():
        name, place = _name(key, "categories"), f"categories.{key}"
        members = _names(listed, place)
        if unknown := [member for member in members if member not in values]:
            hint = did_you_mean(unknown[0], values)
            raise InputError(f"{place}: {unknown[0]!r} is no attribute's value{hint}")
        if not (owners := [each for each in attributes.values() if set(members) <= set(each)]):
            raise InputError(f"{place}: its values are not all of one attribute")
        if name in categories or name in owners[-1]:
            raise InputError(f"{place}: {name!r} is already a value or a category")
        categories[name] = members
    return categories


def _with_categories(attribute: str, attributes: Names, categories: Names) -> dict[str, str]:
    """Its values and categories, each with the key that sets it off from another attribute's."""
    values = attributes[attribute]
    own = [name for name, members in categories.items() if members[0] in values]
    return {name: f"{attribute}:{name}" for name in (*values, *own)}


def _words(declared: Any, place: str, known: Collection[str]) -> Names:
    by_spelling, table = {spaced(name): name for name in known}, {}
    for key, words in _table(declared, place).items():
        if (name := by_spelling.get(spaced(_plain(key)))) is None:
            hint = did_you_mean(key, [each for each in known if ":" not in each])
            raise InputError(f"{place}.{key}: {key!r} is no value, category or relation{hint}")
        if name in table:
            raise InputError(f"{place}.{key}: {name!r} is repeated")
        table[name] = tuple(map(spaced, _names(words, f"{place}.{key}", may_be_empty=True)))
    return table


def _check_distinct(group: Mapping[str, str], tables: Mapping[str, Names]) -> None:
    """A word for two values of one attribute would give a question two answers."""
    meaning = {spaced(name): name for name in group}
    for place, table in tables.items():
        for name, qualified in group.items():
            for word in (*table.get(name, ()), *table.get(qualified, ())):
                if meaning.setdefault(word, name) != name:
                    raise InputError(f"{place}.{name}: {word!r} already means {meaning[word]!r}")


def _operators(declared: Any) -> dict[str, Operator]:
    operators = {}
    for name, operator in _table(declared, "operators").items():
        with located(f"operators.{name}"):
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in _IN_FLAT_PROGRAMS:
                raise InputError("no operator can be called that; use a-z, digits and '_'")
            operators[name] = _operator(operator)
    return operators


def _operator(operator: Any) -> Operator:
    if not isinstance(operator, Operator) or not callable(operator.apply):
        raise InputError("expected a jaxvqa.Operator(inputs, output, function)")
    inputs, output = operator.inputs, operator.output
    if not isinstance(inputs, list | tuple) or not all(type(t) is str for t in (*inputs, output)):
        raise InputError('its inputs are a tuple of types, like ("set",), and its output is a type')
    if operator.variadic or operator.repaints:
        raise InputError("a world's own operator takes at most one value, and does not repaint")
    if operator.is_open and operator.values:
        raise InputError("an open operator takes any value, so it lists none")
    if operator.mutates and not (len(inputs) == 2 and inputs[0] == output == SET):
        raise InputError('a change takes the scene, a "set", and one more input, and gives a "set"')
    swappable = {*inputs, output} if len(inputs) == 1 else set(inputs)
    if operator.commutes and (len(inputs) > 2 or len(swappable) != 1):
        raise InputError("to commute, it needs two inputs of one type, or one of its output's type")
    try:
        operator.says.format(*inputs, value="")
    except (AttributeError, IndexError, KeyError, ValueError):
        raise InputError("`says` may hold {value}, and {0}, {1}, ... for its inputs") from None
    values = operator.values
    # A set's order differs from run to run, and generated questions must not.
    listed = sorted(values) if isinstance(values, set | frozenset) else values
    listed = list(listed) if isinstance(listed, Mapping | range) else listed
    names = _names(listed, "values", may_be_empty=True)
    return dataclasses.replace(operator, inputs=tuple(inputs), values=names)
