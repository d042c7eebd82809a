"""Reads a user's questions once, divides them, and writes them as a benchmark."""

import array
import dataclasses
import functools
import random
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import tqdm

from data_pipelines.division.assignment import Definition, assign
from data_pipelines.division.inventory import Inventory
from data_pipelines.division.spool import Spool
from data_pipelines.export.folder import check_output, new_folder, new_manifest
from data_pipelines.export.layout import ExportItem, SceneFiles
from jaxvqa.data.files.fields import column_name, with_column_names
from jaxvqa.data.files.questions import (
    parse_questions,
    question_from_json,
    question_to_json,
    scene_of,
)
from jaxvqa.data.files.scenes import read_scenes
from jaxvqa.data.image_folders import ImageFolder
from jaxvqa.data.user_files import UserFiles
from jaxvqa.errors import InputError, first_few
from jaxvqa.storage.files import read_bytes
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.errors import IllTypedProgram, MalformedProgram
from jaxvqa.symbolic.questions import Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World

_MOST_IN_TABLE = 10_000  # with CLEVR's images, 2.5 GB
_name = functools.lru_cache(maxsize=1024)(column_name)


def divide_files(
    files: UserFiles, definition: Definition, output: Path, world: World, format: str = "clevr"
) -> dict[str, Any]:
    """Writes the folder `output`, whole or not at all, and returns its manifest."""
    check_output(output)
    inventory = Inventory(definition.held_out, world)
    data = dataclasses.asdict(definition) | {"held_out_of": "questions"}
    data["divergent"] = not definition.held_out
    inputs = [Path(path) for path in (files.questions, files.scenes) if path]
    manifest = new_manifest(output.resolve().name, format, data, inputs)
    with (
        new_folder(output, manifest, world, _MOST_IN_TABLE) as folder,
        tempfile.TemporaryFile(dir=folder.root) as scratch,
    ):
        source = _Source(files, world, Spool(scratch))
        for question in source.read():
            inventory.add(question)
        assignment = assign(inventory, definition)
        for name, mask in assignment.splits.items():
            rows = np.flatnonzero(mask).tolist()
            if not name.startswith("test"):
                # Files are often sorted by template or image, and the first programs are annotated.
                random.Random(definition.seed).shuffle(rows)
            folder.add(name, source.items(name, rows), len(rows))
        left_out = assignment.left_out | source.left_out
        manifest["division"] = {
            "questions": len(inventory) + sum(source.left_out.values()),
            "left_out": left_out,
            "divergence": assignment.divergence,
            "patterns": assignment.patterns,
        }
    return manifest


class _Source:
    """The user's files. A question's record is kept as it is, with any of CLEVR's fields added."""

    def __init__(self, files: UserFiles, world: World, spool: Spool) -> None:
        self._files, self._world, self._spool = files, world, spool
        self._images = ImageFolder(Path(files.images)) if files.images else None
        self._scenes = read_scenes(files.scenes, world) if files.scenes else None
        self._renumbers = False
        self.left_out = {"no_program": 0, "ill_typed": 0, "no_answer": 0}

    def read(self) -> Iterator[Question]:
        """The questions that can be used, which `items` then finds by their place in this order."""
        path, indices, ill_typed = self._files.questions, array.array("q"), list[int]()
        entries = parse_questions(path, self._parse)
        for question, record, is_typed in tqdm.tqdm(entries, "reading", mininterval=1):
            if not question.program:
                self.left_out["no_program"] += 1
            elif not is_typed:
                ill_typed.append(question.question_index)
            elif question.answer is None:
                self.left_out["no_answer"] += 1
            else:
                self._scene(question)
                self._spool.add(question, _completed(record, question))
                indices.append(question.question_index)
                yield question
        self.left_out["ill_typed"] = len(ill_typed)
        if not indices:
            counts = (
                f"{cause.replace('_', ' ')}: {n:,}" for cause, n in self.left_out.items() if n
            )
            raise InputError(
                f"{path}: no question has an answer and a program of the world {self._world.name} "
                f"({', '.join(counts)})"
            )
        if ill_typed:
            problem = f"questions with ill-typed programs are left out ({first_few(ill_typed)})"
            warnings.warn(f"{path}: {problem}", stacklevel=2)
        if len(np.unique(indices)) < len(indices):
            self._renumbers = True
            problem = "question_index repeats, so the questions are numbered afresh"
            warnings.warn(f"{path}: {problem}", stacklevel=2)

    def items(self, split: str, rows: Iterable[int]) -> Iterator[ExportItem]:
        scenes_seen, images_seen = set[int](), set[Path]()
        for row in rows:
            question, record = self._spool[row]
            changes: dict[str, Any] = {"split": split}
            if self._renumbers:
                changes["question_index"] = row
            scene, image = self._scene(question), None
            if self._images:
                path, changes["image_filename"] = self._image(question, scene)
                image = None if path in images_seen else read_bytes(path)
                images_seen.add(path)
            if scene is not None:
                is_new = scene.image_index not in scenes_seen
                scenes_seen.add(scene.image_index)
                scene = dataclasses.replace(scene, split=split) if is_new else None
            yield ExportItem(
                dataclasses.replace(question, **changes),
                SceneFiles(scene, image),
                _changed(record, changes),
            )

    def _parse(self, record: Any, position: int) -> tuple[Question, dict[str, Any], bool]:
        try:
            question = question_from_json(record, position, self._world)
            if question.program:
                programs.check(question.program, self._world)
        except MalformedProgram as error:
            raise InputError(str(error)) from None
        except IllTypedProgram:
            return question, record, False
        return question, record, True

    def _scene(self, question: Question) -> Scene | None:
        return scene_of(question, self._scenes, self._files.scenes or "") if self._scenes else None

    def _image(self, question: Question, scene: Scene | None) -> tuple[Path, str]:
        """Where a question's image lies; and its name in the benchmark, which cannot lead out."""
        assert self._images and self._files.images
        named = scene if scene and not question.image_filename else question
        path = self._images.find(named, f"question {question.question_index}")
        parts = max(len(PureWindowsPath(named.image_filename or "").parts), 1)
        return path, "/".join(path.relative_to(self._files.images).parts[-parts:])


def _completed(record: dict[str, Any], question: Question) -> dict[str, Any]:
    stated = with_column_names(record)
    return record | {k: v for k, v in question_to_json(question).items() if stated.get(k) is None}


def _changed(record: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """What a change replaces is kept, as `original_split` and the like."""
    stated = with_column_names(record)
    originals = {f"original_{k}": stated[k] for k, v in changes.items() if stated.get(k, v) != v}
    kept = {key: value for key, value in record.items() if _name(key) not in changes}
    return kept | changes | {key: value for key, value in originals.items() if key not in kept}
