"""Answers a question's readings on a scene, and says how far to trust the answer.

Each doubt has a factor, and the confidence is their product. The factors were set by hand on
CLEVR-Humans' tuning questions, so a confidence ranks answers and is no exact probability.
"""

import dataclasses
import math
import random
from collections.abc import Iterator

from jaxvqa.models.parsers.understanding import Doubt, Reading, Understanding
from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.descriptions import Description
from jaxvqa.symbolic.failures import AmbiguousProgram, ProgramError
from jaxvqa.symbolic.loosening import described, loosen
from jaxvqa.symbolic.operators import OPERATORS
from jaxvqa.symbolic.programs import Program, Tokens
from jaxvqa.symbolic.questions import Answer, Prediction
from jaxvqa.symbolic.scenes import Scene

DOUBTFUL_BELOW = 0.85
# How likely people are to ask a question that needs each of these, beside one that runs as it is.
_PICKED, _UNMATCHED, _FAILED = 0.4, 0.1, 0.002
_TRIALS, _NUDGE = 8, 0.2  # scenes with their objects moved by about so much


@dataclasses.dataclass(frozen=True)
class _Outcome:
    reading: Reading
    program: Tokens  # as it ran
    answer: Answer | None
    error: str | None
    weight: float
    doubts: tuple[Doubt, ...]
    ambiguous: bool = False


def interpret(readings: Understanding, scene: Scene, lenient: bool) -> Prediction:
    """If `lenient`, programs are loosened to fit the scene, and the scene chooses among them."""
    outcomes = [_outcome(reading, scene, lenient) for reading in readings]
    best = outcomes[0]
    if lenient and not _asks_the_impossible(best):
        best = max(outcomes, key=lambda outcome: outcome.weight)
    # A reading may fit the scene only because it skips the word that is in doubt.
    about_words = dict.fromkeys([*outcomes[0].reading.doubts, *best.reading.doubts])
    doubts = [*about_words, *best.doubts, *_disagreement(best, outcomes)]
    doubts += [Doubt(reason, 0.3) for reason in scene.doubts]
    if best.answer is not None:
        doubts += _close_call(best.program, best.answer, scene)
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


def _asks_the_impossible(outcome: _Outcome) -> bool:
    """A change that cannot be made, or that leaves the answer open, is no sign of a misreading."""
    failed = (outcome.error or "").partition(":")[0].partition("[")[0]
    return outcome.ambiguous or (failed in OPERATORS and OPERATORS[failed].mutates)


def _outcome(reading: Reading, scene: Scene, lenient: bool) -> _Outcome:
    try:
        program, unmatched = (said := programs.to_nodes(reading.program)), tuple[str, ...]()
        if lenient:
            program, unmatched = loosen(said, scene)
        answer = executor.execute(program, scene)
    except ProgramError as error:
        doubt = Doubt(f"there is no answer: {error}", 0.0)
        return _Outcome(
            reading,
            reading.program,
            None,
            str(error),
            reading.weight * _FAILED,
            (doubt,),
            isinstance(error, AmbiguousProgram),
        )
    doubts = [Doubt(f"nothing matches '{words}'", 0.3) for words in unmatched[:1]]
    doubts += _loose_ends(program, scene, answer) if lenient else ()
    picks = sum(node.operator == "pick" for node in program)
    weight = reading.weight * _PICKED**picks * _UNMATCHED ** len(unmatched)
    tokens = reading.program if program == said else programs.to_flat(program)
    return _Outcome(reading, tokens, answer, None, weight, tuple(doubts))


def _loose_ends(program: Program, scene: Scene, answer: Answer) -> Iterator[Doubt]:
    """Where a person who looks at the same scene might choose, or name, something else."""
    _, outputs = executor.outputs(program, scene)
    golden = scene.objects_with["brown"] & scene.objects_with["metal"]
    if answer == "brown" and outputs[program[-1].inputs[0]].members & golden:
        yield Doubt("brown metal looks golden, and people often call it yellow", 0.8)
    for node in program:
        if node.operator in ("pick", "top", "nth") and (source := outputs[node.inputs[0]]):
            given, words = Description.of(source), described(program, node.inputs[0])
            if node.operator != "pick" and not given.members:
                yield Doubt(f"nothing matches '{words}'", 0.3)
            elif not given.is_ordered and (count := given.count()) > 1:
                yield Doubt(f"there are {count} {words}, and the question does not say which", 0.6)


def _disagreement(best: _Outcome, outcomes: list[_Outcome]) -> Iterator[Doubt]:
    if (first := outcomes[0]) is not best and first.answer is None:
        yield Doubt(f"the likeliest reading has no answer: {first.error}", 0.5)
    elif first is not best:
        yield from (Doubt(f"in the likeliest reading, {d.reason}", 0.7) for d in first.doubts[:1])
    if rivals := [each for each in outcomes if each.answer not in (best.answer, None)]:
        share = sum(each.weight for each in rivals) / sum(each.weight for each in outcomes)
        rival = max(rivals, key=lambda each: each.weight)
        yield Doubt(f"two readings disagree: the other gives {rival.answer}", 1 - share)


def _close_call(program: Tokens, answer: Answer, scene: Scene) -> Iterator[Doubt]:
    """Words like "next to" have no sharp edge, and "most common" may be a tie."""
    if not any(OPERATORS[node.operator].everyday for node in programs.to_nodes(program)):
        return
    answers = [executor.try_execute(program, each) for each in _nudged(scene)]
    if others := [other for other in answers if other != answer]:
        other = max(others, key=others.count)
        ending = "there might be no answer" if other is None else f"it might be {other}"
        yield Doubt(f"it is a close call; {ending}", 1 - len(others) / (_TRIALS + 1))


def _nudged(scene: Scene) -> Iterator[Scene]:
    """The objects move a little and change their order. CLEVR's relations stay as they are."""
    rng, count = random.Random(0), len(scene.objects)
    for _ in range(_TRIALS):
        order = rng.sample(range(count), count)
        objects = []
        for item in (scene.objects[index] for index in order):
            if item.position:
                x, y, z = item.position
                moved = (rng.gauss(x, _NUDGE), rng.gauss(y, _NUDGE), z)
                item = dataclasses.replace(item, position=moved)
            objects.append(item)
        place = {index: new for new, index in enumerate(order)}
        relationships = scene.relationships and {
            relation: tuple(tuple(map(place.__getitem__, table[index])) for index in order)
            for relation, table in scene.relationships.items()
        }
        yield Scene(tuple(objects), stated_relationships=relationships)
