"""Any trained model as a function from examples to predictions."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterable, Iterator

from jaxvqa.data.datasets import chunks
from jaxvqa.data.images import decode_image
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.parser import Parser
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.weights import Weights
from jaxvqa.symbolic.questions import Example, Prediction
from jaxvqa.symbolic.scenes import Scene

Predict = Callable[[Iterable[Example]], Iterable[Prediction]]
_WINDOW = 256  # images held at once


def predictor(weights: Weights) -> Predict:
    """A parser answers from each example's scene, and a baseline from its image."""
    if weights.config["task"] != "classifier":
        return Parser.from_weights(weights).predict
    from jaxvqa.models.baselines.classifier import Classifier  # transformers is slow to import

    return Classifier.from_weights(weights).stream


class Eyes:
    """Replaces annotated scenes with what the scene encoder sees. Each image is read once."""

    def __init__(self, encoder: PathLike | None = None) -> None:
        from jaxvqa.models.perception.perceiver import Perceiver

        self._perceiver: Perceiver = Perceiver.load(encoder)
        self._seen: dict[bytes, Scene] = {}

    def look(self, examples: Iterable[Example]) -> Iterator[Example]:
        for window in chunks(examples, _WINDOW):
            images = [_image_of(example) for example in window]
            keys = [hashlib.sha256(image).digest() for image in images]
            new = {key: place for place, key in enumerate(keys) if key not in self._seen}
            pixels = (decode_image(images[i], _name_of(window[i])) for i in new.values())
            self._seen.update(zip(new, self._perceiver.perceive(pixels), strict=True))
            for example, key in zip(window, keys, strict=True):
                yield dataclasses.replace(example, scene=self._seen[key])


def _image_of(example: Example) -> bytes:
    if example.image is None:
        raise InputError(f"question {example.question.question_index} has no image")
    return example.image


def _name_of(example: Example) -> str:
    return example.question.image_filename or f"image {example.question.image_index}"
