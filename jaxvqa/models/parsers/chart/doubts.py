"""Reasons to doubt an answer. The calibration says how much each kind of them weighs."""

import dataclasses
import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxvqa.data.vocabulary import END, OpenVocabulary, Vocabulary
from jaxvqa.errors import first_few
from jaxvqa.models.parsers.chart.network import WordScores
from jaxvqa.models.parsers.chart.relaxation import described
from jaxvqa.symbolic import executor
from jaxvqa.symbolic.clevr import MISNAMED
from jaxvqa.symbolic.operators.ranked_sets import Description
from jaxvqa.symbolic.operators.sets import indices
from jaxvqa.symbolic.programs import Node, Program
from jaxvqa.symbolic.questions import Answer
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trees import Parse
from jaxvqa.symbolic.uncertainty import other_readings

_RARELY_SKIPPED = math.log(0.02)
_SELDOM_SKIPPED = math.log(0.2)  # by a parser that copies, and so never lacks a value
_SURELY_A_TYPO = 6  # letters; a shorter word that is near a known one is often just another word
_PUNCTUATION = frozenset("\"'`“”‘’()[]_…\\")
_STRETCH = 32  # words whose blame adds up; or every long chain of changes would be doubted
_TRIALS, _NUDGE = 4, 0.2  # scenes with their objects moved by about so much
_MOST_TRIED = 10  # of the objects that one description may mean
_MOST_NUDGED = 100  # objects; most operators of place compare every pair
_OF_PLACE = frozenset(("extreme", "on_side", "hidden", "adjacent", "between", "next_to", "hiding"))
_OF_PLACE |= {"hidden_by", "nearest_to", "farthest_from", "pick", "top", "nth"}
_BREAKS_TIES = frozenset(("name", "every", "pick", "top", "nth", "option"))


class Doubt(NamedTuple):
    kind: str
    reason: str
    amount: float = 1.0  # from 0 to 1


def word_doubts(
    vocabulary: Vocabulary, said: Sequence[str], parse: Parse, scores: WordScores
) -> Iterator[Doubt]:
    """The network read the words that were `said`; the parse has those that were asked."""
    anchored, copies = parse.anchored(), isinstance(vocabulary, OpenVocabulary)
    least = _SELDOM_SKIPPED if copies else _RARELY_SKIPPED
    foreign, unknown, skipped = [], [], []
    for at, (word, asked) in enumerate(zip(said, parse.words, strict=True)):
        known = word if copies else vocabulary.known_as(word)
        is_new = copies and word[0].isalnum() and not vocabulary.known_as(word)
        if anchored.get(at) == "foreign":
            foreign.append(asked)
        elif not known and word not in _PUNCTUATION:
            unknown.append(asked)
        elif known and anchored and at not in anchored and (scores.skipping[at] < least or is_new):
            skipped.append(asked)
        elif known and known != word:
            amount = 0.2 if len(word) >= _SURELY_A_TYPO else 1.0
            yield Doubt("typo", f"{word!r} was read as {known!r}", amount)
    for words, kind, reason in (
        (foreign, "foreign", "nothing in this world is called {}"),
        (unknown, "unknown", "the parser does not know {}"),
        (skipped, "skipped", "the parser skipped {}"),
    ):
        if words:
            yield Doubt(kind, reason.format(first_few(list(map(repr, dict.fromkeys(words))), 10)))
    if odds := float(np.convolve(np.exp(scores.blame, dtype=float), np.ones(_STRETCH)).max()):
        at = int(scores.blame.argmax())
        around = " ".join(word for word in parse.words[max(0, at - 2) : at + 3] if word != END)
        yield Doubt(
            "misfit", f"the reading may not explain the words {around!r}", odds / (1 + odds)
        )


def scene_doubts(program: Program, scene: Scene, answer: Answer) -> Iterator[Doubt]:
    """Where a person who looks at the same scene might choose, or name, something else."""
    yield from _unclear_references(program, scene, answer)
    yield from _misnamed_colors(program, scene, answer)
    operators = {node.operator for node in program}
    if operators & _OF_PLACE and len(scene.objects) <= _MOST_NUDGED:
        others = [executor.try_execute(program, each) for each in _nudged(scene, operators)]
        yield from _close_call(answer, others, 1 / _TRIALS)
    if operators & _BREAKS_TIES:
        other = executor.try_execute(program, _reversed(scene, operators))
        yield from _close_call(answer, [other], 1.0)


def misseen(program: Program, scene: Scene, answer: Answer) -> Iterator[Doubt]:
    """The chance of another answer, among the scenes that a detected scene's picture may show."""
    others = [(p, executor.try_execute(program, each)) for p, each in other_readings(scene)]
    if others := [(p, other) for p, other in others if other != answer]:
        reason = f"the picture is hard to read; {_might_be(others[0][1])}"
        yield Doubt("misseen", reason, sum(p for p, _ in others))


def _unclear_references(program: Program, scene: Scene, answer: Answer) -> Iterator[Doubt]:
    choosing = [at for at, node in enumerate(program) if node.operator in ("pick", "top", "nth")]
    outputs = executor.outputs(program, scene)[1] if choosing else []
    for at in choosing:
        (source,), picks = program[at].inputs, program[at].operator == "pick"
        given, words = Description.of(outputs[source]), described(program, source, scene.world)
        if not (picks or given.members):
            yield Doubt("unmatched", f"nothing matches '{words}'")
        elif (count := given.count()) > 1 and not given.is_ordered:
            reason = f"there are {count} {words}, and the question does not say which"
            ranks = range(1, min(count, _MOST_TRIED) + 1)
            tried = (executor.try_execute(_taking(program, at, rank), scene) for rank in ranks)
            share = sum(other != answer for other in tried) / len(ranks) if picks else 0.5
            yield Doubt("several", reason, share)
        elif picks:
            yield Doubt("picked", f"no one object is clearly meant by '{words}'")


def _taking(program: Program, at: int, rank: int) -> Program:
    """The program in which the node at that position is given only the object of that rank."""
    choice = Node("nth", program[at].inputs, (str(rank),))
    later = (
        Node(node.operator, tuple(i + (i >= at) for i in node.inputs), node.values)
        for node in program[at + 1 :]
    )
    return (*program[:at], choice, Node(program[at].operator, (at,)), *later)


def _misnamed_colors(program: Program, scene: Scene, answer: Answer) -> Iterator[Doubt]:
    named = {value for node in program for value in node.values}
    for terms, misnomer in MISNAMED.items():
        if terms[0] in named or not (misnomer in named or answer == terms[0]):
            continue
        objects = -1
        for term in terms:
            objects &= scene.objects_with.get(term, 0)
        if objects and misnomer in scene.world.attribute_of:
            other = executor.try_execute(program, scene.repainted(set(indices(objects)), misnomer))
            if other not in (answer, None):
                yield Doubt("misnamed", f"people often call {' '.join(terms)} things {misnomer}")


def _close_call(answer: Answer, others: list[Answer | None], share: float) -> Iterator[Doubt]:
    if others := [other for other in others if other != answer]:
        reason = f"it is a close call; {_might_be(max(others, key=others.count))}"
        yield Doubt("close", reason, share * len(others))


def _might_be(answer: Answer | None) -> str:
    return "there might be no answer" if answer is None else f"it might be {answer}"


def _nudged(scene: Scene, operators: set[str]) -> Iterator[Scene]:
    """Words like "next to" have no sharp edge. CLEVR's relations stay as they are."""
    rng, table = random.Random(0), scene.relationships if _relates(operators) else None
    for _ in range(_TRIALS):
        objects = []
        for item in scene.objects:
            if item.position:
                x, y, z = item.position
                moved = (rng.gauss(x, _NUDGE), rng.gauss(y, _NUDGE), z)
                item = dataclasses.replace(item, position=moved)
            objects.append(item)
        yield Scene(tuple(objects), stated_relationships=table, world=scene.world)


def _reversed(scene: Scene, operators: set[str]) -> Scene:
    """A tie, such as for the most common color, goes to the first object."""
    last, table = len(scene.objects) - 1, scene.relationships if _relates(operators) else None
    turned = table and {
        relation: tuple(tuple(last - index for index in row) for row in reversed(rows))
        for relation, rows in table.items()
    }
    return Scene(scene.objects[::-1], stated_relationships=turned, world=scene.world)


def _relates(operators: set[str]) -> bool:
    return not operators.isdisjoint(("relate", "converse"))
