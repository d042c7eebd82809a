"""Runs each reading of a question on the scene, and answers with the one that fits best."""

import dataclasses
import math
from collections.abc import Iterator

from jaxvqa.models.parsers.chart.candidates import Reading, Readings
from jaxvqa.models.parsers.chart.confidence import Doubt, close_calls, scene_doubts
from jaxvqa.models.parsers.chart.relaxation import relax
from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.errors import AmbiguousProgram, ProgramError
from jaxvqa.symbolic.programs import Tokens, operator_of
from jaxvqa.symbolic.questions import Answer, Prediction
from jaxvqa.symbolic.scenes import Scene

DOUBTFUL_BELOW = 0.85
# How likely people are to ask a question that needs each of these, beside one that runs as it is.
_PICKED, _UNMATCHED, _FAILED = 0.4, 0.1, 0.002


@dataclasses.dataclass(frozen=True)
class _Outcome:
    reading: Reading
    program: Tokens  # as it ran
    answer: Answer | None
    error: str | None
    weight: float
    doubts: tuple[Doubt, ...]
    # A change that cannot be made, or that leaves the answer open, is no sign of a misreading.
    impossible: bool = False


def answer_with(readings: Readings, scene: Scene, lenient: bool) -> Prediction:
    """If `lenient`, programs are relaxed to fit the scene, and the scene chooses among them."""
    outcomes = [_outcome(reading, scene, lenient) for reading in readings]
    best = outcomes[0]
    if lenient and not best.impossible:
        best = max(outcomes, key=lambda outcome: outcome.weight)
    # A reading may fit the scene only because it skips the word that is in doubt.
    about_words = dict.fromkeys([*outcomes[0].reading.doubts, *best.reading.doubts])
    doubts = [*about_words, *best.doubts, *_disagreement(best, outcomes)]
    doubts += [Doubt(reason, 0.3) for reason in scene.doubts]
    if best.answer is not None:
        doubts += close_calls(best.program, best.answer, scene)
    confidence = math.prod((doubt.factor for doubt in doubts), start=1.0)
    worth_saying = [doubt for doubt in doubts if doubt.factor < DOUBTFUL_BELOW] or doubts
    reasons = [doubt.reason for doubt in worth_saying if confidence < DOUBTFUL_BELOW]
    return Prediction(
        best.answer,
        best.program,
        best.error,
        best.reading.parse,
        round(confidence, 4),
        tuple(dict.fromkeys(reasons)),
    )


def _outcome(reading: Reading, scene: Scene, lenient: bool) -> _Outcome:
    try:
        if reading.failure:
            raise reading.failure
        program, unmatched = (
            (said := programs.to_nodes(reading.program, scene.world)),
            tuple[str, ...](),
        )
        if lenient:
            program, unmatched = relax(said, scene)
        answer = executor.execute(program, scene)
    except ProgramError as error:
        doubt = Doubt(f"there is no answer: {error}", 0.0)
        in_a_change = (
            error.operator is not None and operator_of(error.operator, scene.world).mutates
        )
        impossible = in_a_change or isinstance(error, AmbiguousProgram)
        weight = reading.weight * _FAILED
        return _Outcome(reading, reading.program, None, str(error), weight, (doubt,), impossible)
    doubts = [Doubt(f"nothing matches '{words}'", 0.3) for words in unmatched[:1]]
    doubts += scene_doubts(program, scene, answer) if lenient else ()
    picks = sum(node.operator == "pick" for node in program)
    weight = reading.weight * _PICKED**picks * _UNMATCHED ** len(unmatched)
    tokens = reading.program if program == said else programs.to_flat(program, scene.world)
    return _Outcome(reading, tokens, answer, None, weight, tuple(doubts))


def _disagreement(best: _Outcome, outcomes: list[_Outcome]) -> Iterator[Doubt]:
    if (first := outcomes[0]) is not best and first.answer is None:
        yield Doubt(f"the likeliest reading has no answer: {first.error}", 0.5)
    elif first is not best:
        yield from (Doubt(f"in the likeliest reading, {d.reason}", 0.7) for d in first.doubts[:1])
    if rivals := [each for each in outcomes if each.answer not in (best.answer, None)]:
        share = sum(each.weight for each in rivals) / sum(each.weight for each in outcomes)
        rival = max(rivals, key=lambda each: each.weight)
        yield Doubt(f"two readings disagree: the other gives {rival.answer}", 1 - share)
