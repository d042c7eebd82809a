"""Files of scenes, in CLEVR's form. Fields that the world does not use are kept."""

import dataclasses
import functools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxvqa.data.files import gqa
from jaxvqa.errors import InputError, did_you_mean, located
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.json_records import (
    Parsed,
    plain_word,
    read_records,
    whole_number,
    write_records,
)
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import snake_case, spaced
from jaxvqa.symbolic.scenes import (
    DIRECTIONS,
    Probabilities,
    Relationships,
    Scene,
    SceneObject,
    Vector,
    View,
)
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.loading import WorldSource, load_world

MAX_OBJECTS = 1000
_CLEVR_DIRECTIONS = DIRECTIONS | {"above": (0.0, 0.0, 1.0), "below": (0.0, 0.0, -1.0)}
_DIRECTIONS_AS_READ = {name: list(vector) for name, vector in _CLEVR_DIRECTIONS.items()}
_SCENE_FIELDS = ("objects", "image_index", "image_filename", "split")
_NOT_CLEVR = "; if these scenes are not CLEVR's, pass --world=infer, or --world=NAME or FILE"


def scene_records(path: PathLike) -> Iterator[tuple[str, Any]]:
    """Each record with its place: of a file, or of a folder with a file for each scene."""
    for file in sorted(Path(path).glob("[!.]*.json*")) if Path(path).is_dir() else [path]:
        for position, record in enumerate(read_records(file, "scenes")):
            if gqa.are_graphs(record):
                yield from gqa.graph_records(record, file)
            else:
                yield f"{file}: scene {position}", record


def read_scenes(path: PathLike, world: WorldSource = CLEVR) -> dict[int, Scene]:
    """The scenes of a file by `image_index`; or of a folder, as CLEVR's renderer leaves them."""
    scenes, world = dict[int, Scene](), load_world(world)
    for place, record in scene_records(path):
        with located(place):
            scene = scene_from_json(record, world)
            if scene.image_index in scenes:
                raise InputError(f"image_index {scene.image_index} is used twice")
        scenes[scene.image_index] = scene
    if not scenes:
        raise InputError(
            f"{path}: the {'folder' if Path(path).is_dir() else 'file'} holds no scenes"
        )
    if not world.is_open:
        _check_attributes(path, [item for each in scenes.values() for item in each.objects], world)
    return scenes


def _check_attributes(path: PathLike, objects: list[SceneObject], world: World) -> None:
    """An object may lack an attribute. If they all do, its name is most likely misspelt."""
    absent = [a for a in world.attributes if objects and not any(item[a] for item in objects)]
    for attribute in absent:
        hint = did_you_mean(attribute, {key for item in objects for key in item.extra})
        problem = f"{path}: no object has the attribute {attribute!r} of the world {world.name}"
        if hint or len(absent) == len(world.attributes):
            raise InputError(problem + hint)
        warnings.warn(problem, stacklevel=3)


def write_scenes(path: PathLike, scenes: Iterable[Scene], info: dict[str, Any]) -> None:
    write_records(path, "scenes", map(scene_to_json, scenes), info)


def scene_from_json(record: Any, world: World = CLEVR) -> Scene:
    if not isinstance(record, dict) or not isinstance(record.get("objects"), list):
        raise InputError("a scene needs a list of 'objects'")
    objects = _objects(record["objects"], "object", world)
    extra = {key: value for key, value in record.items() if key not in _SCENE_FIELDS}
    if extra.get("directions") == _DIRECTIONS_AS_READ:
        del extra["directions"]
    relationships, unused = _relationships(extra.pop("relationships", None), objects, world)
    filename, split = record.get("image_filename"), record.get("split")
    doubts = extra.pop("doubts") if isinstance(extra.get("doubts"), list) else ()
    candidates = extra.pop("candidates") if _are_detections(extra.get("candidates")) else []
    return Scene(
        objects=tuple(objects),
        image_index=whole_number(record.get("image_index"), "image_index"),
        image_filename=None if filename is None else str(filename),
        split=None if split is None else str(split),
        view=_taken(extra, "view", _view, world),
        stated_relationships=relationships,
        doubts=tuple(map(str, doubts)),
        world=world,
        extra=extra | ({"relationships": unused} if unused else {}),
        candidates=tuple(_objects(candidates, "candidate", world)),
    )


def scene_to_json(scene: Scene, *, derived: bool = True) -> dict[str, Any]:
    """CLEVR's record; without `derived`, what follows from the positions is left out."""
    relationships = scene.relationships if derived else scene.stated_relationships
    if unused := scene.extra.get("relationships"):
        relationships = {**(relationships or {}), **unused} if isinstance(unused, dict) else unused
    record = {
        "split": scene.split,
        "image_index": scene.image_index,
        "image_filename": scene.image_filename,
        "objects": [_object_to_json(item, scene.world) for item in scene.objects],
        "relationships": relationships,
        "view": scene.view and dataclasses.asdict(scene.view),
        "doubts": scene.doubts or None,
        "candidates": [_object_to_json(item, scene.world) for item in scene.candidates] or None,
    }
    if derived and (scene.world is CLEVR or any(item.position for item in scene.objects)):
        record["directions"] = _CLEVR_DIRECTIONS
    stated = {key: value for key, value in record.items() if value is not None}
    return stated | {key: value for key, value in scene.extra.items() if key != "relationships"}


def _object_to_json(item: SceneObject, world: World) -> dict[str, Any]:
    record = dict(zip(CLEVR.attributes, item.kind, strict=True)) | {
        "3d_coords": item.position,
        "rotation": item.rotation if world is CLEVR or item.position else None,
        "pixel_coords": item.pixel_coords,
        "confidence": item.confidence,
        "probabilities": item.probabilities
        and {"present": item.probabilities.present, **item.probabilities.values},
    }
    return {key: value for key, value in record.items() if value is not None} | dict(item.extra)


@functools.lru_cache(maxsize=32)
def _values_by_form(world: World) -> dict[str, dict[str, str]]:
    return {
        attribute: {form: v for v in values for form in (world.words(v)[0], spaced(v))}
        | {value: value for value in values}
        for attribute, values in ({} if world.is_open else world.attributes).items()
    }


def _are_detections(records: Any) -> bool:
    return isinstance(records, list) and bool(records) and all(map(_is_detection, records))


def _is_detection(record: Any) -> bool:
    """Other tools' files may hold something else under these names, which stays in `extra`."""
    found = record.get("probabilities") if isinstance(record, dict) else None
    return isinstance(found, dict) and "present" in found


def _objects(records: list[Any], noun: str, world: World) -> list[SceneObject]:
    if len(records) > MAX_OBJECTS:
        raise InputError(f"a scene holds at most {MAX_OBJECTS} {noun}s")
    objects, values = [], _values_by_form(world)
    for index, item in enumerate(records):
        try:
            objects.append(_object(item, values, world))
            if world.is_open:
                _check_related(objects[-1], len(records))
        except InputError as error:
            raise InputError(f"{noun} {index}: {error}") from None
    return objects


def _check_related(item: SceneObject, count: int) -> None:
    for name, others in (item["relations"] or {}).items():
        if absent := [other for other in others if not 0 <= other < count]:
            raise InputError(f"it is {name!r} object {absent[0]}, which is not there")


def _object(record: Any, values: Mapping[str, Mapping[str, str]], world: World) -> SceneObject:
    if not isinstance(record, dict):
        raise InputError("not a JSON object")
    extra, named = dict(record), {}
    for attribute, known in values.items():
        if (value := extra.pop(attribute, None)) is None and attribute not in record:
            value = extra.pop(next((k for k in extra if snake_case(k) == attribute), ""), None)
        found = known.get(value) if type(value) is str else None
        if found or (found := _value(value, attribute, known, world)):
            named[attribute] = found
    position = extra.pop("3d_coords", None)
    rotation = _taken(extra, "rotation", _number, world) if position or world is CLEVR else None
    size, color, material, shape = [named.pop(name, None) for name in CLEVR.attributes]
    probabilities = _probabilities(extra.pop("probabilities")) if _is_detection(extra) else None
    item = SceneObject(
        size,
        color,
        material,
        shape,
        None if position is None else _vector(position, "3d_coords"),
        rotation or 0.0,
        _taken(extra, "pixel_coords", _vector, world),
        _taken(extra, "confidence", _number, world),
        named | extra,
        probabilities,
    )
    if world.check_fields:
        world.check_fields(item)
    return item


def _taken(
    record: dict[str, Any], name: str, parse: Callable[[Any, str], Parsed], world: World
) -> Parsed | None:
    """One of CLEVR's fields. In another world the name may hold something else, which stays."""
    try:
        parsed = None if (value := record.get(name)) is None else parse(value, name)
    except InputError:
        if world is CLEVR:
            raise
        return None
    record.pop(name, None)
    return parsed


def _value(value: Any, attribute: str, known: Mapping[str, str], world: World) -> str | None:
    if value is None or not (word := " ".join(spaced(plain_word(value)).split())):
        if world is CLEVR:
            raise InputError(f"{attribute!r} is missing{_NOT_CLEVR}")
        return None
    if word not in known:
        where = _NOT_CLEVR if world is CLEVR else f" in the world {world.name}"
        raise InputError(f"unknown {attribute} {word!r}{did_you_mean(word, known)}{where}")
    return known[word]


def _number(value: Any, name: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{name} holds {value!r}, which is not a finite number")
    return number


def _probabilities(record: dict[str, Any]) -> Probabilities:
    def checked(value: Any, name: str) -> float:
        if not 0 <= (number := _number(value, f"probabilities.{name}")) <= 1:
            raise InputError(f"probabilities.{name} holds {value!r}, which is not from 0 to 1")
        return number

    values = {}
    for name, chances in record.items():
        if name != "present":
            if not isinstance(chances, dict):
                raise InputError(f"probabilities.{name} must map values to numbers")
            values[name] = {value: checked(p, name) for value, p in chances.items()}
    return Probabilities(checked(record["present"], "present"), values)


def _vector(value: Any, name: str) -> Vector:
    if not isinstance(value, list | tuple) or len(value) != 3:
        raise InputError(f"{name} must be three numbers")
    x, y, z = value
    return (_number(x, name), _number(y, name), _number(z, name))


def _view(record: Any, name: str) -> View:
    if not isinstance(record, dict):
        raise InputError(f"{name!r} must be a JSON object")
    return View(*(_vector(record.get(f.name), f"view.{f.name}") for f in dataclasses.fields(View)))


def _relationships(
    record: Any, objects: list[SceneObject], world: World
) -> tuple[Relationships | None, Any]:
    """The tables of the world's relations, and the others as they are."""
    if not record or not world.relations:
        return None, record
    if not isinstance(record, dict):
        raise InputError(f"'relationships' needs lists of lists for {world.relations}")
    unused, table, count = dict(record), {}, len(objects)
    keys = {spaced(plain_word(key)): key for key in record}
    for name in world.relations:
        if spaced(name) not in keys:
            if name in DIRECTIONS and all(item.position for item in objects):
                continue
            hint = _NOT_CLEVR if world is CLEVR else ""
            raise InputError(f"'relationships' needs lists of lists for {name!r}{hint}")
        try:
            rows = tuple(tuple(map(int, row)) for row in unused.pop(keys[spaced(name)]))
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"'relationships' needs lists of lists for {name!r}") from None
        if len(rows) != count or any(not 0 <= other < count for row in rows for other in row):
            raise InputError(f"relationships[{name!r}] does not fit the scene's {count} objects")
        table[name] = rows
    return table or None, unused
