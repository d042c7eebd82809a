"""Examples as the scene encoder sees them."""

import dataclasses
import hashlib
from collections.abc import Iterable, Iterator

from jaxvqa.data.images import pixels_of
from jaxvqa.models.perception.perceiver import Perceiver
from jaxvqa.storage.files import PathLike
from jaxvqa.symbolic.questions import Example
from jaxvqa.symbolic.scenes import Scene


class CachedPerceiver:
    """Replaces annotated scenes with what the scene encoder sees. Each image is read once."""

    def __init__(self, encoder: PathLike | None = None) -> None:
        self._perceiver = Perceiver.load(encoder)
        self._seen: dict[bytes, Scene] = {}

    def look(self, examples: Iterable[Example]) -> Iterator[Example]:
        for example in examples:
            if (key := hashlib.sha256(example.image or b"").digest()) not in self._seen:
                (self._seen[key],) = self._perceiver.perceive([pixels_of(example)])
            yield dataclasses.replace(example, scene=self._seen[key])
