"""A world that is read off the records of some scenes."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from jaxvqa.errors import InputError, located
from jaxvqa.storage.json_records import plain_word
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import snake_case, spaced
from jaxvqa.symbolic.programs import Program
from jaxvqa.symbolic.world import World

_NOUNS = ("shape", "name", "type", "category", "class", "kind", "object", "label")
_SIZES = ("tiny", "small", "short", "medium", "big", "large", "tall", "huge")
_IDENTIFIES = re.compile(r"(?:^|_)(?:u?u?id|file|filename|path|url|mask|rle)$")


def infer_world(
    scenes: Iterable[Any], programs: Iterable[Program] = (), base: World | None = None
) -> World:
    """Every field whose values are all words is an attribute, and every table that all scenes'
    `relationships` have is a relation.

    A value that no scene has is added if one of `programs` filters by it, or if `base`, the world
    of a model, has it. Those questions must count zero, and not fail.
    """
    found, relations, placed = _survey(scenes)
    if not found:
        raise InputError("no field of the scenes' objects holds words, so there are no attributes")
    for node in (node for program in programs for node in program):
        if (seen := found.get(node.operator.removeprefix("filter_"))) is not None:
            seen.update(_new(node.values, [*seen, *(base.categories if base else ())]))
    known = base.attributes if base else {}
    attributes = {}
    for name in sorted(found, key=lambda name: _place(name, found)):
        values = sorted(found[name], key=_size_order if name == "size" else _clevr_order(name))
        old = known.get(name, ())
        attributes[name] = [*old, *_new(values, old)]
        if name == "size" and len(attributes[name]) > len(old):
            attributes[name].sort(key=_size_order)
    names = [*(r for r in CLEVR.relations if placed or r in relations), *relations]
    with located("--world=infer"):
        return _worded(attributes, list(dict.fromkeys(names)), base)


def _survey(scenes: Iterable[Any]) -> tuple[dict[str, dict[str, None]], list[str], bool]:
    """The values of each attribute; the relations; and whether every object has a position."""
    found: dict[str, dict[str, str]] = {}
    not_words, tables, count, placed = set[str](), Counter[str](), 0, True
    for scene in scenes:
        objects = scene.get("objects") if isinstance(scene, dict) else None
        for item in objects if isinstance(objects, list) else ():
            placed &= isinstance(item, dict) and "3d_coords" in item
            for key, value in item.items() if isinstance(item, dict) else ():
                if isinstance(value, str) and (word := plain_word(value)):
                    found.setdefault(key, {}).setdefault(spaced(word), word)
                elif value is not None and not isinstance(value, str):
                    not_words.add(key)
        if objects and isinstance(stated := scene.get("relationships"), dict) and stated:
            tables.update(map(plain_word, stated))
            count += 1
    attributes: dict[str, dict[str, None]] = {}
    for key, values in found.items():
        measured = all(re.fullmatch(r"-?\d*\.\d+", value) for value in values)
        if key in not_words or measured or _IDENTIFIES.search(name := snake_case(key)):
            continue
        try:
            World({name: list(values.values())})
        except InputError as error:
            warnings.warn(f"the field {key!r} is not taken for an attribute: {error}", stacklevel=1)
        else:
            attributes.setdefault(name, {}).update(dict.fromkeys(values.values()))
    return attributes, [name for name in tables if tables[name] == count], placed


def _new(values: Iterable[str], known: Iterable[str]) -> dict[str, None]:
    spellings = set(map(spaced, known))
    return {value: None for value in values if spaced(value) not in spellings}


def _place(name: str, found: Mapping[str, Mapping[str, None]]) -> int:
    """Size, colour, others, material, noun. Failing a usual name, the noun has most values."""
    nouns = [each for each in _NOUNS if each in found]
    others = [each for each in reversed(list(found)) if each not in CLEVR.attributes] or found
    noun = nouns[0] if nouns else max(others, key=lambda each: len(found[each]))
    return 4 if name == noun else {"size": 0, "color": 1, "material": 3}.get(name, 2)


def _size_order(value: str) -> tuple[int, str]:
    return _SIZES.index(value if value in _SIZES else "medium"), value


def _clevr_order(attribute: str) -> Any:
    usual = [*CLEVR.attributes.get(attribute, ())]
    return lambda value: ([*usual, value].index(value), value)


def _worded(attributes: dict[str, list[str]], relations: list[str], base: World | None) -> World:
    """With CLEVR's words for its relations, and `base`'s for whatever it shares."""
    values = {value for each in attributes.values() for value in each}
    categories = {
        name: members
        for name, members in (base.categories if base else {}).items()
        if values.issuperset(members) and name not in values
    }
    names = {*values, *categories, *relations}
    names.update(*(operator.values for operator in (base.operators if base else {}).values()))
    tables: dict[str, dict[str, Any]] = {}
    for key in ("synonyms", "said_as", "spellings"):
        table = {k: v for k, v in getattr(CLEVR, key).items() if k in CLEVR.relations}
        table = {k: v for k, v in table.items() if k in relations} | getattr(base, key, {})
        tables[key] = {
            name: words if key == "said_as" else [word for word in words if word not in names]
            for name, words in table.items()
            if name in names and words not in names
        }
    own = {key: getattr(base, key) for key in ("operators", "check_fields")} if base else {}
    return World(attributes, relations, categories=categories, name="inferred", **(tables | own))  # type: ignore[arg-type]


def printed(world: World) -> str:
    """As a world file, with a line for each list."""
    parts = []
    for key, value in world.to_json().items():
        if isinstance(value, dict) and key != "operators":
            rows = ",\n".join(f"    {json.dumps(k)}: {json.dumps(v)}" for k, v in value.items())
            parts.append(f'  "{key}": {{\n{rows}\n  }}')
        elif key not in ("name", "operators"):
            parts.append(f'  "{key}": {json.dumps(value)}')
    return "{\n" + ",\n".join(parts) + "\n}"
