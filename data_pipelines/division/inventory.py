"""What a division needs to know of each question, in a few numbers."""

import array
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Int

from data_pipelines.questions.divergence import part_counts
from jaxvqa.symbolic.analysis.patterns import parse_pattern
from jaxvqa.symbolic.questions import Question
from jaxvqa.symbolic.world import World


class Inventory:
    def __init__(self, patterns: Sequence[str], world: World) -> None:
        self.parts = part_counts()
        self._patterns = {text: parse_pattern(text, world) for text in patterns}
        self._matches = {text: bytearray() for text in patterns}
        self._images, self._programs = array.array("q"), array.array("q")
        self._index_by_name: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._images)

    def add(self, question: Question) -> None:
        program, image = question.program or (), question.image_index
        if question.image_filename:  # a file may number one picture in several ways
            image = self._index_by_name.setdefault(question.image_filename, image)
        self._images.append(image)
        self._programs.append(hash(program))
        for text, pattern in self._patterns.items():
            self._matches[text].append(pattern.matches(program))
        for counts in self.parts.values():
            counts.add(program)

    def images(self) -> Int[np.ndarray, " questions"]:
        """Numbered from 0."""
        return np.unique(self._images, return_inverse=True)[1]

    def programs(self) -> Int[np.ndarray, " questions"]:
        """Numbered from 0, in no fixed order."""
        return np.unique(self._programs, return_inverse=True)[1]

    def matches(self) -> dict[str, Bool[np.ndarray, " questions"]]:
        return {text: np.array(found, bool) for text, found in self._matches.items()}
