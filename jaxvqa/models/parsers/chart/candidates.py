"""The distinct programs among a question's best derivations, before any scene is seen."""

import dataclasses
import math

from jaxvqa.models.parsers.architecture import Architecture
from jaxvqa.models.parsers.chart.confidence import Doubt, word_doubts
from jaxvqa.models.parsers.chart.network import Alternatives
from jaxvqa.symbolic.equivalence import Meanings
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.trees import Parse

DERIVATIONS = 16
_TEMPERATURE = 2.0  # the parser is surer of generated text than it should be of people's
_NEGLIGIBLE = 24.0  # nats below the best derivation


@dataclasses.dataclass(frozen=True)
class Reading:
    program: Tokens
    parse: Parse
    weight: float  # of its derivations, where the best one has 1
    doubts: tuple[Doubt, ...]


Readings = tuple[Reading, ...]  # the reading of the best derivation comes first


def readings_of(architecture: Architecture, text: str, found: Alternatives) -> Readings:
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
            doubts = word_doubts(architecture.vocabulary, parse, found.skipping.tolist())
            readings[meaning] = Reading(program, parse, weight, doubts)
    return tuple(readings.values())
