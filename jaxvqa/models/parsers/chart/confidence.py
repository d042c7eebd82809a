"""Reasons to doubt an answer. Each has a factor, and the confidence is their product.

The factors were set by hand on CLEVR-Humans' tuning questions, so a confidence ranks answers and
is no exact probability.
"""

import dataclasses
import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxvqa.data.vocabulary import Vocabulary
from jaxvqa.errors import first_few
from jaxvqa.models.parsers.chart.relaxation import described
from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.clevr import GOLDEN
from jaxvqa.symbolic.operators.ranked_sets import Description
from jaxvqa.symbolic.programs import Program, Tokens
from jaxvqa.symbolic.questions import Answer
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trees import Parse

_RARELY_SKIPPED = math.log(0.02)
_SURELY_A_TYPO = 6  # letters; a shorter word that is near a known one is often just another word
_TRIALS, _NUDGE = 8, 0.2  # scenes with their objects moved by about so much


class Doubt(NamedTuple):
    reason: str
    factor: float  # on the confidence


def word_doubts(
    vocabulary: Vocabulary, parse: Parse, skipping: list[float], asked: Sequence[str]
) -> tuple[Doubt, ...]:
    """`asked` has the question's own words, where the parse has others in their place."""
    anchored = {tree.anchor: tree.token for clause in parse.clauses for _, tree in clause.walk()}
    foreign, unknown, skipped, doubts = [], [], [], []
    for position, word in enumerate(parse.words):
        known = vocabulary.known_as(word)
        if anchored.get(position) == "foreign":
            foreign.append(word)
        elif not known and any(map(str.isalnum, word)):
            unknown.append(word)
        elif known and position not in anchored and skipping[position] < _RARELY_SKIPPED:
            skipped.append(asked[position])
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


def scene_doubts(program: Program, scene: Scene, answer: Answer) -> Iterator[Doubt]:
    """Where a person who looks at the same scene might choose, or name, something else."""
    _, outputs = executor.outputs(program, scene)
    (color, material, mistaken), having = GOLDEN, scene.objects_with.get
    golden = having(color, 0) & having(material, 0) if answer == color else 0
    if golden and outputs[program[-1].inputs[0]].members & golden:
        yield Doubt(f"{color} {material} looks golden, and people often call it {mistaken}", 0.8)
    for node in program:
        if node.operator in ("pick", "top", "nth") and (source := outputs[node.inputs[0]]):
            given, words = Description.of(source), described(program, node.inputs[0], scene.world)
            if node.operator != "pick" and not given.members:
                yield Doubt(f"nothing matches '{words}'", 0.3)
            elif not given.is_ordered and (count := given.count()) > 1:
                yield Doubt(f"there are {count} {words}, and the question does not say which", 0.6)


def close_calls(program: Tokens, answer: Answer, scene: Scene) -> Iterator[Doubt]:
    """Words like "next to" have no sharp edge, and "most common" may be a tie."""
    if not any(programs.operator_of(token, scene.world).everyday for token in program):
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
        yield Scene(tuple(objects), stated_relationships=relationships, world=scene.world)
