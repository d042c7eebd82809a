"""One split in CLEVR's layout, from which the other formats are made."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from data_pipelines.export.scenes import ExportItem, SceneFiles
from jaxvqa.errors import InputError
from jaxvqa.storage.json_records import record_writer
from jaxvqa.symbolic.question_files import question_to_json, stream_questions
from jaxvqa.symbolic.questions import Answer, Question
from jaxvqa.symbolic.scene_files import scene_to_json


@dataclasses.dataclass(frozen=True)
class Layout:
    """Where the files of the split `name` lie."""

    root: Path
    name: str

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
        return stream_questions(self.questions_file)

    def picture(self, kind: str, question: Question) -> bytes:
        return (self._folder(kind) / str(question.image_filename)).read_bytes()

    def write(self, items: Iterable[ExportItem], info: dict[str, Any]) -> dict[str, Any]:
        """Writes the split as it is generated, and returns its summary."""
        answers: Counter[Answer | None] = Counter()
        scenes = 0
        info = info | {"split": self.name}
        with (
            record_writer(self.questions_file, "questions", info) as add_question,
            record_writer(self.scenes_file, "scenes", info) as add_scene,
        ):
            for question, files in items:
                add_question(question_to_json(question))
                answers[question.answer] += 1
                if files:
                    add_scene(scene_to_json(files.scene))
                    self._write_pictures(files)
                    scenes += 1
        majority = max(answers.values()) / answers.total()
        return {"questions": answers.total(), "scenes": scenes, "majority": majority}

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
