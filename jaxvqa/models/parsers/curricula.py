"""Curricula: easy examples first, then all of them."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator

from jaxvqa.data.datasets import Dataset, ExampleList
from jaxvqa.errors import check_choice
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.training.devices import process_part


def _most_attributes(question: Question) -> int:
    """The length of the question's longest description, such as 2 for "red cubes"."""
    filters = (node.operator.startswith("filter_") for node in question.program or ())
    return max((len(list(run)) for found, run in itertools.groupby(filters) if found), default=0)


DIFFICULTIES: dict[str, Callable[[Question], int] | None] = {
    "uniform": None,
    "hops": lambda question: question.hops or 0,
    "attributes": _most_attributes,
}


@dataclasses.dataclass(frozen=True)
class Curriculum:
    """Each stage admits one more level of difficulty. The easy stages are held in memory."""

    name: str
    stage_steps: int

    def __post_init__(self) -> None:
        check_choice("curriculum", self.name, DIFFICULTIES)

    def batches(self, data: Dataset, size: int, seed: int, start: int) -> Iterator[list[Example]]:
        if difficulty := DIFFICULTIES[self.name]:
            for level in sorted({difficulty(example.question) for example in data})[:-1]:
                if start < self.stage_steps:
                    stage = ExampleList(e for e in data if difficulty(e.question) <= level)
                    batches = stage.batches(size, seed, start, process_part())
                    yield from itertools.islice(batches, self.stage_steps - start)
                start = max(0, start - self.stage_steps)
        yield from data.batches(size, seed, start, process_part())
