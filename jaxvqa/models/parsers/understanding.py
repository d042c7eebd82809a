"""What the chart parser makes of a question before it sees a scene: readings, and doubts."""

import dataclasses
import math
from typing import NamedTuple

from jaxvqa.errors import first_few
from jaxvqa.models.parsers.chart_architecture import ChartArchitecture
from jaxvqa.models.parsers.chart_parser import Alternatives
from jaxvqa.symbolic.meanings import Meanings
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.trees import Parse

DERIVATIONS = 16
_TEMPERATURE = 2.0  # the parser is surer of generated text than it should be of people's
_NEGLIGIBLE = 24.0  # nats below the best derivation
_RARELY_SKIPPED = math.log(0.02)
_SURELY_A_TYPO = 6  # letters; a shorter word that is near a known one is often just another word


class Doubt(NamedTuple):
    reason: str
    factor: float  # on the confidence


@dataclasses.dataclass(frozen=True)
class Reading:
    program: Tokens
    parse: Parse
    weight: float  # of its derivations, where the best one has 1
    doubts: tuple[Doubt, ...]


Understanding = tuple[Reading, ...]  # the reading of the best derivation comes first


def understand(architecture: ChartArchitecture, text: str, found: Alternatives) -> Understanding:
    readings: dict[int, Reading] = {}
    meanings, best = Meanings(), float(found.scores[0])
    for actions, score in zip(found.actions.tolist(), found.scores.tolist(), strict=True):
        if readings and (not actions[0] or score < best - _NEGLIGIBLE):
            break
        program, parse = architecture.read(text, actions)
        assert parse
        weight = math.exp((score - best) / _TEMPERATURE)
        if (meaning := meanings.of_program(program) if program else -1) in readings:
            known = readings[meaning]
            readings[meaning] = dataclasses.replace(known, weight=known.weight + weight)
        else:
            doubts = _doubts(architecture, parse, found.skipping.tolist())
            readings[meaning] = Reading(program, parse, weight, doubts)
    return tuple(readings.values())


def _doubts(
    architecture: ChartArchitecture, parse: Parse, skipping: list[float]
) -> tuple[Doubt, ...]:
    anchored = {tree.anchor: tree.token for clause in parse.clauses for _, tree in clause.walk()}
    foreign, unknown, skipped, doubts = [], [], [], []
    for position, word in enumerate(parse.words):
        known = architecture.vocabulary.known_as(word)
        if anchored.get(position) == "foreign":
            foreign.append(word)
        elif not known and any(map(str.isalnum, word)):
            unknown.append(word)
        elif known and position not in anchored and skipping[position] < _RARELY_SKIPPED:
            skipped.append(word)
        elif known and known != word:
            factor = 0.95 if len(word) >= _SURELY_A_TYPO else 0.7
            doubts.append(Doubt(f"{word!r} was read as {known!r}", factor))
    for words, reason, factor in (
        (foreign, "nothing in this world is called {}", 0.2),
        (unknown, "the parser does not know {}", 0.4),
        (skipped, "the parser skipped {}", 0.4),
    ):
        if words:
            named = first_few([repr(word) for word in dict.fromkeys(words)], 10)
            doubts.append(Doubt(reason.format(named), factor))
    return tuple(doubts)
