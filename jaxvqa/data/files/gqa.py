"""GQA's own files of questions and of scene graphs, as the records that jaxvqa reads."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxvqa.errors import InputError, located
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.json_records import plain_word, read_records
from jaxvqa.symbolic.programs import Program
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.loading import load_world


def world_of_files(*paths: PathLike | None) -> World | None:
    """GQA's, if one of these is its own file of questions or of scene graphs."""
    for path in map(Path, filter(None, paths)):
        if path.suffix.lower() == ".json" and path.is_file():
            for key in ("questions", "scenes"):
                with contextlib.suppress(InputError):  # whoever reads the file will say why
                    first = next(read_records(path, key), None)
                    if are_graphs(first) or _are_all(first, "imageId", "question"):
                        return load_world("gqa")
    return None


def _are_all(record: Any, *keys: str) -> bool:
    if not (isinstance(record, dict) and record):
        return False
    return all(isinstance(each, dict) and each.keys() >= set(keys) for each in record.values())


def are_graphs(record: Any) -> bool:
    return _are_all(record, "objects") and isinstance(next(iter(record.values()))["objects"], dict)


def _image_fields(image: Any) -> dict[str, Any]:
    """An id is a number, which in the test sets follows an "n"."""
    if not (number := re.fullmatch(r"n?(\d{1,18})", str(image).strip())):
        raise InputError(f"{image!r} is no id of a GQA image")
    return {"image_index": int(number[1]), "image_filename": f"{number[0]}.jpg"}


def program_of(record: dict[str, Any]) -> Program | None:
    from jaxvqa.data.files.gqa_programs import convert  # which loads GQA's vocabulary

    return convert(record["question"], steps) if (steps := record.get("semantic")) else None


def question_fields(record: dict[str, Any]) -> dict[str, Any]:
    """The image and the structural type of a record of GQA's, whose keys are in snake case."""
    fields = _image_fields(record["image_id"]) if "image_id" in record else {}
    if isinstance(types := record.get("types"), dict) and "structural" in types:
        return fields | {"type": types["structural"]}
    steps = record.get("semantic")
    return fields | ({"type": _structural_type(steps[-1])} if steps else {})


def _structural_type(last: dict[str, Any]) -> str:
    verb = last["operation"].split()[0]
    if verb in ("and", "or"):
        return "logical"
    if verb in ("same", "different", "common") or len(last["dependencies"]) == 2:
        return "compare"
    return "verify" if verb == "exist" else verb


def graph_records(graphs: dict[str, Any], path: PathLike) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each scene graph as a scene's record, with its place in the file."""
    for image, graph in graphs.items():
        with located(place := f"{path}: image {image}"):
            record = _image_fields(image) | graph | {"objects": _objects(graph)}
        yield place, record


def _objects(graph: dict[str, Any]) -> list[dict[str, Any]]:
    from jaxvqa.worlds.gqa import words

    if not isinstance(graph["objects"], dict):
        raise InputError("'objects' must map ids to objects")
    places, objects = {key: place for place, key in enumerate(graph["objects"])}, []
    for key, item in graph["objects"].items():
        with located(f"object {key}"):
            objects.append({"id": key} | _object(item, places))
    skies = (each for item in objects if item["name"] == "sky" for each in item["attributes"])
    weather = graph.get("weather") or next((each for each in skies if each in words.WEATHERS), None)
    for name, value in ((words.PLACE, graph.get("location")), (words.WEATHER, weather)):
        objects.append({"name": name, "attributes": [plain_word(value)] if value else []})
    return objects


def _object(item: Any, places: dict[str, int]) -> dict[str, Any]:
    try:
        fields, relations = dict(item), dict[str, list[int]]()
        x, y, width, height = (fields.pop(key) for key in "xywh")
        for each in fields.get("relations") or ():
            if (other := str(each["object"])) not in places:
                raise InputError(f"it is {each['name']!r} object {other}, which is not there")
            relations.setdefault(plain_word(each["name"]), []).append(places[other])
        if isinstance(attributes := fields.get("attributes") or [], str):
            raise TypeError
        return fields | {
            "name": plain_word(fields["name"]),
            "attributes": list(map(plain_word, attributes)),
            "relations": relations,
            "box": [x + 0, y + 0, x + width, y + height],
        }
    except InputError:
        raise
    except (KeyError, TypeError, ValueError):
        raise InputError(
            "it needs a 'name', numbers for 'x', 'y', 'w' and 'h', a list of 'attributes', and "
            "'relations' that each have a 'name' and an 'object'"
        ) from None
