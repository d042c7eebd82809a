"""One split in CLEVR's layout, from which the other formats are made."""

import dataclasses
import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from data_pipelines.export.scenes import ExportItem, SceneFiles
from jaxvqa.data.files.questions import question_to_json, stream_questions
from jaxvqa.data.files.scenes import scene_to_json
from jaxvqa.data.images import mask_boxes
from jaxvqa.errors import InputError
from jaxvqa.storage.json_records import record_writer
from jaxvqa.symbolic.questions import Answer, Question
from jaxvqa.symbolic.world import World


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
        scenes = 0
        info = info | {"split": self.name}
        with (
            record_writer(self.questions_file, "questions", info) as add_question,
            record_writer(self.scenes_file, "scenes", info) as add_scene,
        ):
            for question, files in items:
                add_question(question_to_json(question))
                answers[question.answer] += 1
                by_template[question.template][question.answer] += 1
                if files:
                    add_scene(_scene_record(files))
                    self._write_pictures(files)
                    scenes += 1
        guessed = sum(max(each.values()) for each in by_template.values())
        return {
            "questions": answers.total(),
            "scenes": scenes,
            "majority": max(answers.values()) / answers.total(),
            "majority_by_template": guessed / answers.total(),
        }

    def _folder(self, kind: str) -> Path:
        return self.root / f"{kind}s" / self.name

    def _write_pictures(self, files: SceneFiles) -> None:
        for kind, data in (("image", files.image), ("mask", files.mask)):
            if data is None:
                continue
            path = self._folder(kind) / str(files.scene.image_filename)
            if path.exists():
                raise InputError(f"two scenes have the image_filename {path.name!r}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


def _scene_record(files: SceneFiles) -> dict[str, Any]:
    record = scene_to_json(files.scene)
    if files.mask:
        boxes = mask_boxes(np.asarray(Image.open(io.BytesIO(files.mask))), len(record["objects"]))
        for item, box in zip(record["objects"], boxes.tolist(), strict=True):
            item["box"] = box
    return record
