"""CLEVR's scene files."""

import dataclasses
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jaxvqa.errors import InputError, did_you_mean, located
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.json_records import plain_word, read_records, whole_number, write_records
from jaxvqa.symbolic.scenes import DIRECTIONS, Relationships, Scene, SceneObject, Vector, View
from jaxvqa.symbolic.world import ATTRIBUTES, RELATIONS

MAX_OBJECTS = 1000


def read_scenes(path: PathLike) -> dict[int, Scene]:
    """The scenes of a file by `image_index`; or of a folder with a file for each, as CLEVR's
    renderer leaves them.
    """
    is_folder = Path(path).is_dir()
    scenes: dict[int, Scene] = {}
    for file in sorted(Path(path).glob("[!.]*.json*")) if is_folder else [path]:
        for position, record in enumerate(read_records(file, "scenes")):
            with located(f"{file}: scene {position}"):
                scene = scene_from_json(record)
                if scene.image_index in scenes:
                    raise InputError(f"image_index {scene.image_index} is used twice")
            scenes[scene.image_index] = scene
    if not scenes:
        raise InputError(f"{path}: the {'folder' if is_folder else 'file'} holds no scenes")
    return scenes


def write_scenes(path: PathLike, scenes: Iterable[Scene], info: dict[str, Any]) -> None:
    write_records(path, "scenes", map(scene_to_json, scenes), info)


def scene_from_json(record: Any) -> Scene:
    if not isinstance(record, dict) or not isinstance(record.get("objects"), list):
        raise InputError("a scene needs a list of 'objects'")
    if len(record["objects"]) > MAX_OBJECTS:
        raise InputError(f"a scene holds at most {MAX_OBJECTS} objects")
    objects = []
    for index, item in enumerate(record["objects"]):
        with located(f"object {index}"):
            objects.append(_object(item))
    filename, split = record.get("image_filename"), record.get("split")
    return Scene(
        objects=tuple(objects),
        image_index=whole_number(record.get("image_index"), "image_index"),
        image_filename=None if filename is None else str(filename),
        split=None if split is None else str(split),
        view=_view(record.get("view")),
        stated_relationships=_relationships(record.get("relationships"), len(objects)),
        doubts=tuple(map(str, doubts)) if isinstance(doubts := record.get("doubts"), list) else (),
    )


def scene_to_json(scene: Scene, *, derived: bool = True) -> dict[str, Any]:
    """CLEVR's record; without `derived`, what follows from the positions is left out."""
    record = {
        "split": scene.split,
        "image_index": scene.image_index,
        "image_filename": scene.image_filename,
        "objects": [_object_to_json(item) for item in scene.objects],
        "relationships": scene.relationships if derived else scene.stated_relationships,
        "view": scene.view and dataclasses.asdict(scene.view),
        "doubts": scene.doubts or None,
    }
    if derived:
        record["directions"] = DIRECTIONS | {"above": (0.0, 0.0, 1.0), "below": (0.0, 0.0, -1.0)}
    return {key: value for key, value in record.items() if value is not None}


def _object_to_json(item: SceneObject) -> dict[str, Any]:
    record = dict(zip(ATTRIBUTES, item.kind, strict=True)) | {
        "3d_coords": item.position,
        "rotation": item.rotation,
        "pixel_coords": item.pixel_coords,
        "confidence": item.confidence,
    }
    return {key: value for key, value in record.items() if value is not None}


def _object(record: Any) -> SceneObject:
    if not isinstance(record, dict):
        raise InputError("not a JSON object")
    kind = []
    for attribute, values in ATTRIBUTES.items():
        if attribute not in record:
            raise InputError(f"{attribute!r} is missing")
        value = plain_word(record[attribute])
        if value not in values:
            raise InputError(f"unknown {attribute} {value!r}{did_you_mean(value, values)}")
        kind.append(value)
    size, color, material, shape = kind
    position, pixel, confidence = map(record.get, ("3d_coords", "pixel_coords", "confidence"))
    return SceneObject(
        size,
        color,
        material,
        shape,
        position=None if position is None else _vector(position, "3d_coords"),
        rotation=_number(record.get("rotation") or 0.0, "rotation"),
        pixel_coords=None if pixel is None else _vector(pixel, "pixel_coords"),
        confidence=None if confidence is None else _number(confidence, "confidence"),
    )


def _number(value: Any, name: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{name} holds {value!r}, which is not a finite number")
    return number


def _vector(value: Any, name: str) -> Vector:
    if not isinstance(value, list | tuple) or len(value) != 3:
        raise InputError(f"{name} must be three numbers")
    x, y, z = value
    return (_number(x, name), _number(y, name), _number(z, name))


def _view(record: Any) -> View | None:
    if record is None:
        return None
    if not isinstance(record, dict):
        raise InputError("'view' must be a JSON object")
    return View(*(_vector(record.get(f.name), f"view.{f.name}") for f in dataclasses.fields(View)))


def _relationships(record: Any, count: int) -> Relationships | None:
    if not record:
        return None
    try:
        table = {name: tuple(tuple(map(int, row)) for row in record[name]) for name in RELATIONS}
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(f"'relationships' needs lists of lists for {RELATIONS}") from None
    for name, rows in table.items():
        if len(rows) != count or any(not 0 <= other < count for row in rows for other in row):
            raise InputError(f"relationships[{name!r}] does not fit the scene's {count} objects")
    return table
