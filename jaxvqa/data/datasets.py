"""What the library asks of a dataset, and one that lives in memory."""

import itertools
import random
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeVar

from jaxvqa.errors import InputError
from jaxvqa.symbolic.questions import Example
from jaxvqa.symbolic.scenes import Scene

Item = TypeVar("Item")


class Dataset(Protocol):
    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Example]:
        """Every example once, in order."""
        ...

    def batches(
        self, size: int, seed: int, start: int = 0, part: tuple[int, int] = (0, 1)
    ) -> Iterator[list[Example]]:
        """Endless shuffled batches, from batch `start` on; of each, part `i` of `n` equal parts."""
        ...


# "train", "val", and test splits, whose names begin with "test".
Splits = Mapping[str, Dataset]
# For a scene encoder. The scene's `pixel_coords` are in the image's own pixels.
AnnotatedImage = tuple[Scene, bytes | Path]


class Indexed:
    """Makes a dataset that has `__getitem__` one that PyTorch's `DataLoader` can batch."""

    def __getitems__(self: Any, indices: Iterable[int]) -> list[Example]:
        # The loader calls this just before it collates, in the process that will.
        if collate := sys.modules.get("torch.utils.data._utils.collate"):
            collate.default_collate_fn_map.setdefault(Example, lambda batch, **_: batch)
        return [self[index] for index in indices]


class ExampleList(Indexed):
    def __init__(self, examples: Iterable[Example]) -> None:
        self._examples = list(examples)

    def __len__(self) -> int:
        return len(self._examples)

    def __iter__(self) -> Iterator[Example]:
        return iter(self._examples)

    def __getitem__(self, index: int) -> Example:
        return self._examples[index]

    def batches(
        self, size: int, seed: int, start: int = 0, part: tuple[int, int] = (0, 1)
    ) -> Iterator[list[Example]]:
        index, parts = part
        if not self._examples:
            raise InputError("there are no examples to train on")
        if size < 1 or size % parts:
            raise InputError(f"the batch size must be a positive multiple of {parts}, not {size}")
        first_epoch, offset = divmod(start * size, len(self))
        epochs = (
            random.Random(f"{seed}/{epoch}").sample(self._examples, len(self))
            for epoch in itertools.count(first_epoch)
        )
        stream = itertools.islice(itertools.chain.from_iterable(epochs), offset, None)
        rows = size // parts
        return (batch[index * rows : (index + 1) * rows] for batch in chunks(stream, size))


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Lists of `size` items; the last may be shorter."""
    iterator = iter(items)
    while chunk := list(itertools.islice(iterator, size)):
        yield chunk
