"""Operators on the parts of vehicles: the worked example of a world's own operators.

They add two types, "parts" and "part". An object keeps its parts in a field of its record.
"""

import functools
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

from jaxvqa import InputError, Operator, ProgramError, Scene, SceneObject, load_world
from jaxvqa.worlds.super_clevr.names import NAME_OF, PARTS, SORT_OF, VEHICLES

_PARTS_SAMPLED = 3  # as in its scenes, which list only the parts that differ from their vehicle
_VALUES = {name: load_world("clevr").attributes[name] for name in ("size", "color", "material")}


class Part(NamedTuple):
    owner: int  # its vehicle's place in the scene
    partname: str
    size: str | None
    color: str | None
    material: str | None

    def __str__(self) -> str:
        return " ".join(filter(None, [self.color, self.material, self.partname]))


Parts = tuple[Part, ...]


def parts_of(scene: Scene, owner: int) -> Parts:
    listed = scene.objects[owner]["parts"] or {}
    return tuple(
        Part(owner, NAME_OF[key.replace("_", " ")], *map(part.get, _VALUES))
        for key, part in listed.items()
    )


def parts_of_all(scene: Scene, objects: frozenset[int]) -> Parts:
    return tuple(part for owner in sorted(objects) for part in parts_of(scene, owner))


def having(attribute: str, _: Scene, parts: Parts, value: str) -> Parts:
    return tuple(part for part in parts if getattr(part, attribute) == value)


def named(_: Scene, parts: Parts, name: str) -> Parts:
    return tuple(part for part in parts if name in (part.partname, SORT_OF[part.partname]))


def only_part(_: Scene, parts: Parts) -> Part:
    if len(parts) != 1:
        raise ProgramError(f"expected one such part, found {len(parts)}")
    return parts[0]


def query(attribute: str, _: Scene, part: Part) -> str:
    if (value := getattr(part, attribute)) is None:
        raise ProgramError(f"the {part} has no {attribute}")
    return value


def owners(_: Scene, parts: Parts) -> set[int]:
    return {part.owner for part in parts}


def owner(_: Scene, part: Part) -> set[int]:
    return {part.owner}


def operators() -> Iterator[tuple[str, Operator]]:
    # Its files use one name for an operator whether that is given one thing or a set.
    yield "object2part", Operator(("set",), "parts", parts_of_all, says="parts of the {0}")
    says = "parts of {0}"
    yield "parts_of", Operator(("object",), "parts", parts_of, says=says, overloads="object2part")
    yield "part2object", Operator(("parts",), "set", owners, says="with {0}")
    yield "owner_of", Operator(("part",), "set", owner, says="with {0}", overloads="part2object")
    yield "uniquepart", Operator(("parts",), "part", only_part, says="the {0}", overloads="unique")
    narrows = functools.partial(Operator, ("parts",), "parts", commutes=True, says="{value} {0}")
    for name in _VALUES:
        yield f"partfilter_{name}", narrows(functools.partial(having, name), _VALUES[name])
    names = sorted({*SORT_OF, *SORT_OF.values()})
    yield "partfilter_partname", narrows(named, names, absent="part", says="{value} among the {0}")
    for name in (*_VALUES, "partname"):
        output, ask = "value" if name == "partname" else name, functools.partial(query, name)
        says = f"the {name.removeprefix('part')} of that part"
        yield (
            f"partquery_{name}",
            Operator(("part",), output, ask, says=says, overloads=f"query_{name}"),
        )


def sample_parts(item: SceneObject, rng: random.Random) -> dict[str, Any]:
    (sorts,) = (PARTS[name] for name, shapes in VEHICLES.items() if item.shape in shapes)
    names = [f"{place} {sort}".strip() for sort, places in sorts.items() for place in places]
    colors = [color for color in _VALUES["color"] if color != item.color]
    parts = {
        name.replace(" ", "_"): {
            "size": item.size,
            "color": rng.choice(colors),
            "material": rng.choice(_VALUES["material"]),
        }
        for name in rng.sample(names, _PARTS_SAMPLED)
    }
    return {"parts": parts}


def check_parts(item: SceneObject) -> None:
    if not isinstance(parts := item["parts"] or {}, dict):
        raise InputError("'parts' must give each part's attributes under its name")
    for key, part in parts.items():
        if key.replace("_", " ") not in NAME_OF or not isinstance(part, dict):
            raise InputError(f"unknown part {key!r}")
        for name in _VALUES:
            if part.get(name) not in (None, *_VALUES[name]):
                raise InputError(f"part {key!r}: unknown {name} {part[name]!r}")
