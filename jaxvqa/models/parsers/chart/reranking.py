"""Runs the readings of a question on the scene, and answers with the one that fits best."""

import dataclasses
import itertools
from collections.abc import Iterator

from jaxvqa.models.parsers.architecture import run_program
from jaxvqa.models.parsers.chart import calibration
from jaxvqa.models.parsers.chart.candidates import Reading, Readings
from jaxvqa.models.parsers.chart.doubts import Doubt, misseen, scene_doubts
from jaxvqa.models.parsers.chart.relaxation import filters, relax
from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.errors import AmbiguousProgram, MalformedProgram, MissingFact, ProgramError
from jaxvqa.symbolic.programs import Program, operator_of
from jaxvqa.symbolic.questions import Answer, Prediction
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World

DERIVATIONS = 16
_NEGLIGIBLE = 0.1  # a derivation of less weight is read only if it might be chosen
# How likely people are to ask a question that needs each of these, beside one that runs as it is.
_PICKED, _UNMATCHED, _SELF_ANSWERING, _FAILED = 0.4, 0.1, 0.1, 0.002
_FOREIGN_PICTURE = 0.5  # even odds, for want of any questions about such pictures


@dataclasses.dataclass
class _Outcome:
    reading: Reading
    fit: float  # to the scene
    program: Program = ()  # as it ran
    answer: Answer | None = None
    unmatched: tuple[str, ...] = ()
    error: ProgramError | None = None
    weight: float = 0.0  # of its derivations, times its fit


def plain_answer(readings: Readings, scene: Scene) -> Prediction:
    best = readings.best
    if best.failure:
        return Prediction(None, (), str(best.failure), best.parse)
    return dataclasses.replace(run_program(best.program, scene), parse=best.parse)


def answer_with(readings: Readings, scene: Scene, lenient: bool) -> Prediction:
    """If `lenient`, programs are relaxed to fit the scene, and the scene chooses among them."""
    outcomes = _outcomes(readings, scene, lenient)
    best = max(outcomes, key=lambda outcome: outcome.weight) if lenient else outcomes[0]
    # A reading may fit the scene only because it skips the word that is in doubt.
    about_words = map(readings.doubts, dict.fromkeys([outcomes[0].reading, best.reading]))
    doubts = [*itertools.chain(*about_words), *_disagreement(best, outcomes)]
    doubts += [Doubt("unmatched", f"nothing matches '{words}'") for words in best.unmatched[:1]]
    doubts += [Doubt("picture", reason, _FOREIGN_PICTURE) for reason in scene.doubts]
    tokens = best.reading.program
    if best.answer is None:
        doubts.append(Doubt("failed", f"there is no answer: {best.error}"))
    else:
        doubts += scene_doubts(best.program, scene, best.answer) if lenient else ()
        doubts += misseen(best.program, scene, best.answer)
        tokens = tokens if best.fit == 1 else programs.to_flat(best.program, scene.world)
    confidence = calibration.confidence(doubts, from_people=lenient)
    return Prediction(
        best.answer,
        tokens,
        str(best.error) if best.error else None,
        best.reading.parse,
        round(confidence, 4),
        calibration.reasons(doubts) if confidence < calibration.DOUBTFUL_BELOW else (),
        calibration.evidence(doubts),
    )


def _outcomes(readings: Readings, scene: Scene, lenient: bool) -> list[_Outcome]:
    """That of the best derivation comes first."""
    outcomes, heaviest = dict[Reading, _Outcome](), 0.0
    for reading, weight in itertools.islice(readings, DERIVATIONS):
        if weight < min(_NEGLIGIBLE, heaviest / 2):
            break
        if (outcome := outcomes.get(reading)) is None:
            outcome = outcomes[reading] = _outcome(reading, scene, lenient, is_first=not outcomes)
        outcome.weight += weight * outcome.fit
        heaviest = max(heaviest, outcome.weight)
        if len(outcomes) == 1 and outcome.error and _is_final(outcome.error, scene):
            break
    return list(outcomes.values())


def _is_final(error: ProgramError, scene: Scene) -> bool:
    """What the scene or its world cannot tell, or a change that fails, is no misreading."""
    if isinstance(error, AmbiguousProgram | MalformedProgram | MissingFact):
        return True
    return error.operator is not None and operator_of(error.operator, scene.world).mutates


def _outcome(reading: Reading, scene: Scene, lenient: bool, is_first: bool) -> _Outcome:
    try:
        if reading.failure:
            raise reading.failure
        program = programs.to_nodes(reading.program, scene.world)
        if not lenient:
            return _Outcome(reading, 1.0, program, executor.execute(program, scene))
        program, answer, unmatched = relax(program, scene, 3 if is_first else 1)
    except ProgramError as error:
        return _Outcome(reading, _FAILED, error=error)
    picks = sum(node.operator == "pick" for node in program)
    fit = _PICKED**picks * _UNMATCHED ** len(unmatched)
    fit *= _SELF_ANSWERING if _says_its_answer(program, scene.world) else 1
    return _Outcome(reading, fit, program, answer, unmatched)


def _says_its_answer(program: Program, world: World) -> bool:
    """As "What color is the gray thing?" does."""
    verb, _, attribute = program[-1].operator.partition("_")
    if verb != "query" or not program[at := program[-1].inputs[0]].inputs:
        return False
    return any(program[i].operator == f"filter_{attribute}" for i in filters(program, at, world))


def _disagreement(best: _Outcome, outcomes: list[_Outcome]) -> Iterator[Doubt]:
    if (first := outcomes[0]) is not best and first.answer is None:
        yield Doubt("passed_over", f"the likeliest reading has no answer: {first.error}")
    elif first.answer != best.answer and first.fit < best.fit:
        yield Doubt(
            "passed_over", f"the likeliest reading fits less well, and gives {first.answer}"
        )
    if rivals := [each for each in outcomes if each.answer not in (best.answer, None)]:
        share = sum(each.weight for each in rivals) / sum(each.weight for each in outcomes)
        rival = max(rivals, key=lambda each: each.weight)
        yield Doubt("rival", f"two readings disagree: the other gives {rival.answer}", share)
