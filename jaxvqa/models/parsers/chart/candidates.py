"""The distinct programs among a question's best derivations, before any scene is seen."""

import dataclasses
import math

from jaxvqa.models.parsers.architecture import Architecture
from jaxvqa.models.parsers.chart.confidence import Doubt, word_doubts
from jaxvqa.models.parsers.chart.network import Alternatives
from jaxvqa.models.parsers.chart.stand_ins import Restated
from jaxvqa.symbolic.equivalence import Meanings
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.trees import Parse, program_of_trees

DERIVATIONS = 16
_TEMPERATURE = 2.0  # the parser is surer of generated text than it should be of people's
_NEGLIGIBLE = 24.0  # nats below the best derivation


@dataclasses.dataclass(frozen=True)
class Reading:
    program: Tokens
    parse: Parse
    weight: float  # of its derivations, where the best one has 1
    doubts: tuple[Doubt, ...]
    failure: ProgramError | None = None  # why it has no program in the question's world


Readings = tuple[Reading, ...]  # the reading of the best derivation comes first


def readings_of(
    architecture: Architecture, text: str, found: Alternatives, restated: Restated | None = None
) -> Readings:
    """`found` is of the text, or of how it was `restated` for the network."""
    world, readings = restated.world if restated else architecture.world, dict[int, Reading]()
    meanings, best = Meanings(world), float(found.scores[0])
    for actions, score in zip(found.actions.tolist(), found.scores.tolist(), strict=True):
        if readings and (not actions[0] or score < best - _NEGLIGIBLE):
            break
        program, read = architecture.read(restated.text if restated else text, actions)
        assert read
        program, parse, failure = _restored(read, restated) if restated else (program, read, None)
        weight = math.exp((score - best) / _TEMPERATURE)
        if (meaning := meanings.of_program(program) if program else -1) in readings:
            known = readings[meaning]
            readings[meaning] = dataclasses.replace(known, weight=known.weight + weight)
        else:
            skipping = found.skipping.tolist()
            doubts = word_doubts(architecture.vocabulary, read, skipping, parse.words)
            readings[meaning] = Reading(program, parse, weight, doubts, failure)
    return tuple(readings.values())


def _restored(read: Parse, restated: Restated) -> tuple[Tokens, Parse, ProgramError | None]:
    parse = Parse(restated.words, ())
    try:
        parse = restated.restored(read)
        return program_of_trees(parse.clauses, restated.world), parse, None
    except ProgramError as error:
        return (), parse, error
