"""One split in CLEVR's layout, from which the other formats are made."""

import contextlib
import dataclasses
import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from jaxvqa.data.files.questions import question_to_json, stream_questions
from jaxvqa.data.files.scenes import scene_to_json
from jaxvqa.data.images import mask_boxes
from jaxvqa.errors import InputError
from jaxvqa.storage.json_records import record_writer
from jaxvqa.symbolic.questions import Answer, Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World


class SceneFiles(NamedTuple):
    scene: Scene | None = None
    image: bytes | None = None
    mask: bytes | None = None  # only rendered images have one


class ExportItem(NamedTuple):
    question: Question
    files: SceneFiles  # without those that an earlier question brought
    record: dict[str, Any] | None = None  # the question with a user's fields, to write in its place


@dataclasses.dataclass(frozen=True)
class Layout:
    """Where the files of the split `name` lie."""

    root: Path
    name: str
    world: World

    @property
    def questions_file(self) -> Path:
        return self.root / "questions" / f"CLEVR_{self.name}_questions.json"

    @property
    def scenes_file(self) -> Path:
        return self.root / "scenes" / f"CLEVR_{self.name}_scenes.json"

    @property
    def pictures(self) -> dict[str, Path]:
        """The folders of "image" and "mask" files, where the split has them."""
        folders = {kind: self._folder(kind) for kind in ("image", "mask")}
        return {kind: folder for kind, folder in folders.items() if folder.is_dir()}

    def questions(self) -> Iterator[Question]:
        return stream_questions(self.questions_file, self.world)

    def picture(self, kind: str, question: Question) -> bytes:
        return (self._folder(kind) / str(question.image_filename)).read_bytes()

    def write(self, items: Iterable[ExportItem], info: dict[str, Any]) -> dict[str, Any]:
        """Writes the split as it is generated, and returns its summary."""
        answers: Counter[Answer | None] = Counter()
        by_template: dict[str | None, Counter[Answer | None]] = defaultdict(Counter)
        images, add_scene = set[int](), None
        info = info | {"split": self.name}
        with (
            record_writer(self.questions_file, "questions", info) as add_question,
            contextlib.ExitStack() as stack,
        ):
            for question, files, record in items:
                add_question(record or question_to_json(question))
                answers[question.answer] += 1
                by_template[question.template][question.answer] += 1
                images.add(question.image_index)
                self._write_pictures(str(question.image_filename), files)
                if files.scene is not None:
                    add_scene = add_scene or stack.enter_context(
                        record_writer(self.scenes_file, "scenes", info)
                    )
                    add_scene(_scene_record(files.scene, files.mask))
        guessed = sum(max(each.values()) for each in by_template.values())
        return {
            "questions": answers.total(),
            "scenes": len(images),
            "majority": max(answers.values()) / answers.total(),
            "majority_by_template": guessed / answers.total(),
        }

    def _folder(self, kind: str) -> Path:
        return self.root / f"{kind}s" / self.name

    def _write_pictures(self, name: str, files: SceneFiles) -> None:
        for kind, data in (("image", files.image), ("mask", files.mask)):
            if data is None:
                continue
            path = self._folder(kind) / name
            if path.exists():
                raise InputError(f"two scenes have the image_filename {path.name!r}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


def _scene_record(scene: Scene, mask: bytes | None) -> dict[str, Any]:
    record = scene_to_json(scene)
    if mask:
        boxes = mask_boxes(np.asarray(Image.open(io.BytesIO(mask))), len(record["objects"]))
        for item, box in zip(record["objects"], boxes.tolist(), strict=True):
            item["box"] = box
    return record
