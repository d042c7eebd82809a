"""A scene in words, for a model that is to reason about it without having to see it."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from jaxvqa.symbolic.scenes import Relationships, Scene, SceneObject
from jaxvqa.symbolic.world import World

_AXES = {("left", "right"): "From left to right", ("front", "behind"): "From front to back"}


def scene_text(scene: Scene) -> str:
    """A numbered line for each object, and then the relations between those numbers."""
    if not scene.objects:
        return "The scene has no objects."
    names, relations = scene.names, _relations(scene.relationships or {}, scene.world)
    if scene.world.is_open:
        names, relations = tuple(map(_in_graph, scene.objects)), _edges(scene)
    objects = (
        f"Object {number}: {name}{_own_fields(item, scene.world)}"
        for number, (name, item) in enumerate(zip(names, scene.objects, strict=True), 1)
    )
    return "\n".join(["The scene has these objects.", *objects, *relations])


def _in_graph(item: SceneObject) -> str:
    """A scene graph leaves it to the boxes to say where things are."""
    attributes = f" ({', '.join(item['attributes'])})" if item["attributes"] else ""
    box = ", from x={} y={} to x={} y={}".format(*item.box) if item.box else ""
    return f"{item['name']}{attributes}{box}"


def _edges(scene: Scene) -> Iterator[str]:
    if size := [scene.extra[key] for key in ("width", "height") if key in scene.extra]:
        yield f"The picture is {' by '.join(map(str, size))}, with x=0 y=0 at the top left."
    for subject, item in enumerate(scene.objects):
        for relation, others in (item["relations"] or {}).items():
            yield f"Object {subject + 1} is {relation} {_objects(others)}."


def _own_fields(item: SceneObject, world: World) -> str:
    """What a world's own operators may read, such as parts; but not boxes, masks and the like."""
    if world.is_open or not world.operators:
        return ""
    fields = {
        name: value
        for name, value in item.extra.items()
        if name not in world.attributes
        and (isinstance(value, int | float) or (value and _is_words(value)))
    }
    return f" {json.dumps(fields, ensure_ascii=False)}" if fields else ""


def _is_words(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_words, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str)


def _relations(relationships: Relationships, world: World) -> Iterator[str]:
    rest = dict(relationships)
    for (earlier, later), heading in _AXES.items():
        # An order takes a line, where its pairs would take a line for each object, twice.
        if {earlier, later} <= rest.keys() and (order := _order(rest[earlier], rest[later])):
            del rest[earlier], rest[later]
            yield f"{heading}: {_objects(order)}."
    for relation, rows in rest.items():
        for anchor, related in enumerate(rows):
            if related:
                verb = "is" if len(related) == 1 else "are"
                said = f"{verb} {world.words(relation)[0]} {_objects([anchor])}"
                yield f"{_objects(related).capitalize()} {said}."


def _order(earlier: Sequence[Sequence[int]], later: Sequence[Sequence[int]]) -> list[int] | None:
    """The objects in a row, if the two relations say no more and no less than that."""
    order = sorted(range(len(earlier)), key=lambda index: len(earlier[index]))
    fits = all(
        set(earlier[index]) == set(order[:place]) and set(later[index]) == set(order[place + 1 :])
        for place, index in enumerate(order)
    )
    return order if fits else None


def _objects(indices: Sequence[int]) -> str:
    return f"object{'s' if len(indices) > 1 else ''} {', '.join(str(i + 1) for i in indices)}"
