"""What some questions are like: their answers, programs, idle parts, and what shortcuts score."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from jaxvqa.evaluation.breakdown import in_order, question_type
from jaxvqa.evaluation.metrics import share
from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.analysis import ablations
from jaxvqa.symbolic.analysis.sizes import RELATING, SIZES
from jaxvqa.symbolic.questions import Answer, Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World


@dataclasses.dataclass
class Profile:
    """Running counts. Profiles of disjoint sets of questions add up."""

    counts: Counter[str] = dataclasses.field(default_factory=Counter)
    # By the number of objects in the scene, if that is known, and the answer.
    answers: Counter[tuple[int | None, Answer]] = dataclasses.field(default_factory=Counter)
    # By the program's last operator, and the answer.
    by_operator: Counter[tuple[str, Answer]] = dataclasses.field(default_factory=Counter)
    by_type: Counter[tuple[str, Answer]] = dataclasses.field(default_factory=Counter)
    sizes: Counter[tuple[str, int]] = dataclasses.field(default_factory=Counter)  # of programs
    operators: Counter[str] = dataclasses.field(default_factory=Counter)

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(**{name: counts + vars(other)[name] for name, counts in vars(self).items()})

    def add(
        self, question: Question, scene: Scene | None, trace: executor.Trace | None, world: World
    ) -> None:
        """The stored answer is the truth; where there is none, the program's answer is.

        An invalid program is to be left out of `question`.
        """
        self.counts["questions"] += 1
        answer = trace.answer if question.answer is None and trace else question.answer
        if answer is not None:
            self.answers[None if scene is None else len(scene.objects), answer] += 1
            self.by_type[question_type(question), answer] += 1
        if not (program := question.program):
            return
        self.sizes.update((name, size(program, world)) for name, size in SIZES.items())
        self.operators.update(node.operator for node in program)
        if answer is not None:
            self.by_operator[program[-1].operator, answer] += 1
        if scene is None or trace is None:
            return
        if relations := sum(node.operator in RELATING for node in program):
            needless = ablations.needless_relations(program, scene, trace.answer)
            self.counts.update(relations=relations, needless=needless, with_relations=1)
            self.counts["with_needless"] += needless > 0
        if not trace.hops:
            return
        idle = sum(not hop.changed for hop in trace.hops)
        first_hop = trace.answer if len(trace.hops) == 1 else _first_hop_only(question, scene)
        self.counts["with_hops"] += 1
        self.counts["hops"] += len(trace.hops)
        self.counts["idle_hops"] += idle
        self.counts["with_idle_hop"] += idle > 0
        self.counts["first_hop_right"] += first_hop == answer

    def to_json(self) -> dict[str, Any]:
        counts = self.counts
        distribution: Counter[Answer] = Counter()
        for (_, answer), count in self.answers.items():
            distribution[answer] += count
        ordered = sorted(distribution, key=lambda answer: (isinstance(answer, str), answer))
        sized = {key: count for key, count in self.answers.items() if key[0] is not None}
        counted = sum(count for (size, answer), count in sized.items() if size == answer)
        by_operator, by_type = _grouped(self.by_operator), _grouped(self.by_type)
        return {
            "count": counts["questions"],
            "answers": {str(answer): distribution[answer] for answer in ordered},
            "idle_hops": share(counts["idle_hops"], counts["hops"]),
            "questions_with_idle_hop": share(counts["with_idle_hop"], counts["with_hops"]),
            "needless_relations": share(counts["needless"], counts["relations"]),
            "questions_with_needless_relation": share(
                counts["with_needless"], counts["with_relations"]
            ),
            "majority_of_type": {name: max(n) / sum(n) for name, n in sorted(by_operator.items())},
            "by_type": {
                name: {"count": sum(n := by_type[name]), "majority": max(n) / sum(n)}
                for name in in_order(by_type)
            },
            "programs": {
                **{
                    f"{name}s": {
                        str(k): n for (of, k), n in sorted(self.sizes.items()) if of == name
                    }
                    for name in SIZES
                },
                "operators": dict(self.operators.most_common()),
            },
            "shortcuts": {
                "majority": share(max(distribution.values(), default=0), distribution.total()),
                "ignore_question": share(counted, sum(sized.values())),
                "majority_by_scene_size": _guessed(_grouped(sized)),
                "majority_by_type": _guessed(by_operator),
                "first_hop_only": share(counts["first_hop_right"], counts["with_hops"]),
            },
        }


def _grouped(answers: Mapping[tuple[Any, Answer], int]) -> dict[Any, list[int]]:
    """For each group of questions, how often each of its answers occurs."""
    groups = defaultdict(list)
    for (group, _), count in answers.items():
        groups[group].append(count)
    return groups


def _guessed(groups: Mapping[Any, list[int]]) -> float | None:
    """The accuracy of giving each group's most common answer."""
    return share(sum(map(max, groups.values())), sum(map(sum, groups.values())))


def _first_hop_only(question: Question, scene: Scene) -> Answer | None:
    program = question.program or ()
    later = programs.hop_positions(program, scene.world)[1:]
    return executor.try_execute(programs.without_hops(program, later), scene)
