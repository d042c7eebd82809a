"""The programs of a question's best derivations, before any scene is seen."""

import copy
import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator

from jaxvqa.data.vocabulary import Vocabulary
from jaxvqa.models.parsers.chart.decoding import Decoded
from jaxvqa.models.parsers.chart.descriptions import description_cost
from jaxvqa.models.parsers.chart.doubts import Doubt, word_doubts
from jaxvqa.models.parsers.chart.stand_ins import Restated
from jaxvqa.symbolic.errors import MalformedProgram, ProgramError
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.trees import Parse, Tree, program_of_trees

_TEMPERATURE = 2.0  # the parser is surer of generated text than it should be of people's
_MOST_TRIED = 256  # derivations
_SKIPPED_NEW_WORD = 6.0  # nats


@dataclasses.dataclass(frozen=True, eq=False)
class Reading:
    program: Tokens
    parse: Parse  # its best derivation
    failure: ProgramError | None = None  # why it has no program in the question's world


class Readings:
    """The reading of each derivation, the best first, with a weight that is 1 for the best.

    They are worked out only as far as they are asked for, which for most questions is not far.
    """

    def __init__(self, vocabulary: Vocabulary, restated: Restated, decoded: Decoded) -> None:
        self._vocabulary, self._restated, self._scores = vocabulary, restated, decoded.scores
        (self._unread,) = itertools.tee(_weighted(restated, decoded), 1)

    def __iter__(self) -> Iterator[tuple[Reading, float]]:
        return copy.copy(self._unread)

    @functools.cached_property
    def best(self) -> Reading:
        """In an open world, where any word may be any value, `description_cost` counts too."""
        best, least = next(iter(self))[0], math.inf
        if (world := self._restated.world).is_open:
            for reading, weight in itertools.islice(self, _MOST_TRIED):
                if (regret := -_TEMPERATURE * math.log(max(weight, 1e-300))) >= least:
                    break
                cost = regret + description_cost(reading.parse, world) + self._skipping(reading)
                if cost < least:
                    best, least = reading, cost
        return best

    def _skipping(self, reading: Reading) -> float:
        """A word that training lacked is nearly always a value."""
        anchored, said = reading.parse.anchored(), enumerate(self._restated.said)
        skipped = (word for at, word in said if at not in anchored and word[0].isalnum())
        new = sum(not self._vocabulary.known_as(word) for word in skipped)
        return 0 if reading.program == ("no_question",) else _SKIPPED_NEW_WORD * new

    def doubts(self, reading: Reading) -> Iterator[Doubt]:
        return word_doubts(self._vocabulary, self._restated.said, reading.parse, self._scores)


def _weighted(restated: Restated, decoded: Decoded) -> Iterator[tuple[Reading, float]]:
    by_shape, by_program = dict[tuple, Reading](), dict[Tokens, Reading]()
    for regret, clauses in decoded.trees:
        # Most derivations differ from a better one only in where their operators are anchored.
        shape = tuple((depth, tree.token) for clause in clauses for depth, tree in clause.walk())
        if shape not in by_shape:
            reading = reading_of(restated, clauses)
            by_shape[shape] = by_program.setdefault(reading.program, reading)
        yield by_shape[shape], math.exp(-regret / _TEMPERATURE)
    if not by_shape:
        failure = MalformedProgram(decoded.refusal or "no word of it anchors an operator")
        yield Reading((), Parse(restated.words, ()), failure), 1.0


def reading_of(restated: Restated, clauses: tuple[Tree, ...]) -> Reading:
    try:
        parse = restated.restored(clauses)
        return Reading(program_of_trees(parse.clauses, restated.world), parse)
    except ProgramError as error:
        return Reading((), Parse(restated.words, ()), error)
