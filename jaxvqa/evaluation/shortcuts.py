"""Shortcuts: misreadings of a question, and the wrong answers that they would give."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from jaxvqa.symbolic import programs
from jaxvqa.symbolic.analysis import ablations
from jaxvqa.symbolic.executor import try_execute
from jaxvqa.symbolic.programs import Program
from jaxvqa.symbolic.questions import Answer, Question
from jaxvqa.symbolic.scenes import Scene

SHORTCUTS = {
    "ignore_question": "Question ignored",
    "first_hop_only": "First hop only",
    "last_hop_only": "Last hop only",
    "drop_hop": "A hop dropped",
    "drop_attribute": "An attribute dropped",
    "drop_relation": "A relation dropped",
    "subtract_twice": "Overlap subtracted twice",
    "count_removed": "What was removed",
    "off_by_one": "Off by one",
}
UNEXPLAINED = "unexplained"
EXPLANATIONS = SHORTCUTS | {UNEXPLAINED: "None of these"}

Shortcuts = dict[str, set[Answer]]  # for each shortcut that applies, the wrong answers it gives


def shortcut_answers(question: Question, scene: Scene) -> Shortcuts | None:
    """None unless the question has a program that runs here, and gives its answer."""
    truth, program = question.answer, question.program or ()
    if truth is None or try_execute(program, scene) != truth:
        return None
    found: dict[str, Iterable[Answer | None]] = _misreadings(program, scene, truth)
    if isinstance(truth, int):
        found |= {"ignore_question": [len(scene.objects)], "off_by_one": [truth - 1, truth + 1]}
    wrong = {k: {a for a in answers if a not in (None, truth)} for k, answers in found.items()}
    return {name: wrong[name] for name in SHORTCUTS if wrong.get(name)}  # type: ignore[misc]


def _misreadings(program: Program, scene: Scene, truth: Answer | None) -> dict[str, Any]:
    def answers(variants: Iterable[Program]) -> list[Any]:
        return [try_execute(variant, scene) for variant in variants]

    found = {
        "drop_attribute": answers(ablations.without_each_attribute(program, scene.world)),
        "drop_relation": answers(ablations.without_each_relation(program, scene.world)),
        "drop_hop": answers(ablations.without_each_hop(program, scene.world)),
    }
    if not (hops := programs.hop_positions(program, scene.world)):
        return found
    before = try_execute(programs.without_hops(program, hops), scene)
    alone = answers(programs.without_hops(program, [h for h in hops if h != hop]) for hop in hops)
    found |= {"first_hop_only": alone[:1], "last_hop_only": alone[-1:]}
    if isinstance(before, int) and isinstance(truth, int):
        found["count_removed"] = [before - truth] if before >= truth else []
        if None not in alone:
            left = before - sum(before - after for after in alone)
            found["subtract_twice"] = [left, max(left, 0)]
    return found


class Mistake(NamedTuple):
    answer: Answer
    shortcuts: Shortcuts
    truth: Answer | None
    wanted: Hashable  # the type of answer that the question calls for

    @property
    def explanations(self) -> list[str]:
        names = [name for name, answers in self.shortcuts.items() if self.answer in answers]
        return names or [UNEXPLAINED]


def shuffled_answers(mistakes: Sequence[Mistake]) -> Iterator[Counter[Answer]]:
    """For each mistake, the answers of all those of its type that would be wrong there too."""
    pools: dict[Hashable, Counter[Answer]] = defaultdict(Counter)
    for mistake in mistakes:
        pools[mistake.wanted][mistake.answer] += 1
    for mistake in mistakes:
        yield Counter({k: n for k, n in pools[mistake.wanted].items() if k != mistake.truth})


def diagnose(mistakes: Sequence[Mistake]) -> dict[str, Any]:
    """The share of the mistakes that each shortcut gives, and the share that chance would give it.

    Chance is the expectation when each answer is replaced by that of another mistake, of the same
    type and still wrong. So a model that always says 5 gets no credit when the total happens to
    be 5. Several shortcuts may give one answer, so the shares need not add up to 1.
    """
    observed = Counter(name for mistake in mistakes for name in mistake.explanations)
    expected = dict.fromkeys(EXPLANATIONS, 0.0)
    for mistake, pool in zip(mistakes, shuffled_answers(mistakes), strict=True):
        wrong = pool.total()
        for name, answers in mistake.shortcuts.items():
            expected[name] += sum(pool[answer] for answer in answers) / wrong
        explained = set[Answer]().union(*mistake.shortcuts.values())
        expected[UNEXPLAINED] += 1 - sum(pool[answer] for answer in explained) / wrong
    count = len(mistakes)
    return {
        "diagnosed": count,
        "explained_by": {k: observed[k] / count if count else 0.0 for k in EXPLANATIONS},
        "explained_if_shuffled": {k: expected[k] / count if count else 0.0 for k in EXPLANATIONS},
    }
