"""What models are compared on: a benchmark's folder, or a file of questions."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from jaxvqa.audit.leaks import HeldOut
from jaxvqa.data.benchmarks import BenchmarkFolder
from jaxvqa.data.chosen_world import chosen_world
from jaxvqa.data.files.questions import scene_of
from jaxvqa.data.image_folders import ImageFolder
from jaxvqa.data.user_files import UserFiles
from jaxvqa.errors import InputError
from jaxvqa.scoring.answer_keys import read_answer_key
from jaxvqa.scoring.matching import ORDER
from jaxvqa.scoring.scorer import ReadOptions, _questions_of_log, score_against
from jaxvqa.scoring.scores import Score
from jaxvqa.storage.files import read_bytes, read_json
from jaxvqa.storage.outputs import MANIFEST
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.worlds.loading import WorldSource


class Benchmark:
    """Questions are given by their split, and their positions in it.

    `is_log` says that the questions' file also holds a model's replies. `held_out` has patterns
    to break results down by, in place of those that a folder's training split lacks.
    """

    def __init__(
        self,
        files: UserFiles,
        options: ReadOptions,
        world: WorldSource | None = None,
        held_out: Sequence[str] = (),
        is_log: bool = False,
    ) -> None:
        self.files, self.options, self._path = files, options, Path(files.questions)
        folder = self._path if self._path.is_dir() else None
        if folder and (files.scenes or files.images):
            raise InputError("--scenes and --images go with --questions; a benchmark has its own")
        world = chosen_world(world, [files.scenes or folder], [self._path])
        self.folder = BenchmarkFolder(folder, world) if folder else None
        self.name = self.folder.name if self.folder else self._path.name
        records = _questions_of_log(self._path, options.answer_column) if is_log else None
        self.key = read_answer_key(self._path, options.split, world, files.scenes, records)
        self.world = self.key.vocabulary.world
        unnamed = "all" if len(self.key.splits) == 1 else "no split"
        self.splits = {split: split or unnamed for split in self.key.splits}  # as they are shown
        self._images = ImageFolder(Path(files.images)) if files.images else None
        patterns, of = held_out, "questions"
        if self.folder and not held_out:
            patterns, of = self.folder.held_out
        self._held_out = {each: HeldOut.parse([each], of, self.world) for each in patterns}

    @property
    def trained_hops(self) -> Sequence[int]:
        manifest = read_json(self._path / MANIFEST) if self.folder else {}
        return (manifest.get("data") or {}).get("hops", ())

    def score(self, predictions: Path) -> Score:
        is_log = predictions.samefile(self._path)
        options = self.options._replace(id_column=ORDER) if is_log else self.options
        return score_against(self.key, predictions, options)

    def held_out_in(self, split: str, questions: Sequence[Question]) -> dict[str, list[int]]:
        """The positions of the questions that match each pattern, which may overlap."""
        of_scenes = any(each.of == "scenes" for each in self._held_out.values())
        scenes = self.scenes(split, dict(enumerate(questions))) if of_scenes else {}
        matching: dict[str, list[int]] = {}
        for pattern, held_out in self._held_out.items():
            for at, question in enumerate(questions):
                if held_out.occurs_in(question, scenes.get(at), self.world):
                    matching.setdefault(pattern, []).append(at)
        return matching

    def scenes(self, split: str, questions: Mapping[int, Question]) -> dict[int, Scene]:
        """Empty where there are no scenes."""
        if self.folder and self.folder.has_scenes(split):
            path = self.folder.scenes_file(split)
            scenes = self.folder.scenes(split, {each.image_index for each in questions.values()})
            return {at: scene_of(question, scenes, path) for at, question in questions.items()}
        return {at: scene for at, q in questions.items() if (scene := self.key.scene_of(q))}

    def pictured(self, split: str, questions: Mapping[int, Question]) -> Iterator[Example]:
        """The questions with their images; none where there are no images."""
        if self.folder and self.folder.has_images(split):
            yield from self.folder.examples_of(split, questions).values()
        elif self._images:
            for question in questions.values():
                path = self._images.find(question, f"question {question.question_index}")
                yield Example(question, image=read_bytes(path))
