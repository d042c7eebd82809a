"""What a set of questions is like: its answers, its idle parts, and what shortcuts score on it."""

import dataclasses
from collections import Counter, defaultdict
from typing import Any

from jaxvqa.evaluation.metrics import share
from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.analysis import ablations
from jaxvqa.symbolic.questions import Answer, Question
from jaxvqa.symbolic.scenes import Scene


@dataclasses.dataclass
class Profile:
    """Running counts. Profiles of disjoint sets of questions add up."""

    counts: Counter[str] = dataclasses.field(default_factory=Counter)
    # By the number of objects in the scene, and the answer.
    answers: Counter[tuple[int, Answer]] = dataclasses.field(default_factory=Counter)
    # By the program's last operator, and the answer.
    typed: Counter[tuple[str, Answer]] = dataclasses.field(default_factory=Counter)

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(
            self.counts + other.counts, self.answers + other.answers, self.typed + other.typed
        )

    def add(self, question: Question, scene: Scene, trace: executor.Trace | None) -> None:
        """The stored answer is the truth; where there is none, the program's answer is."""
        self.counts["questions"] += 1
        answer = trace.answer if question.answer is None and trace else question.answer
        if answer is not None:
            self.answers[len(scene.objects), answer] += 1
        if not (trace and question.program):
            return
        self.typed[question.program[-1].operator, trace.answer if answer is None else answer] += 1
        if relations := sum(node.operator == "relate" for node in question.program):
            needless = ablations.needless_relations(question.program, scene, trace.answer)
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
        best_by_size: Counter[int] = Counter()
        for (size, answer), count in self.answers.items():
            distribution[answer] += count
            best_by_size[size] = max(best_by_size[size], count)
        ordered = sorted(distribution, key=lambda answer: (isinstance(answer, str), answer))
        counted = sum(count for (size, answer), count in self.answers.items() if size == answer)
        answered = distribution.total()
        by_type: dict[str, list[int]] = defaultdict(list)
        for (operator, _), count in sorted(self.typed.items(), key=lambda item: item[0][0]):
            by_type[operator].append(count)
        return {
            "count": counts["questions"],
            "answers": {str(answer): distribution[answer] for answer in ordered},
            "idle_hops": share(counts["idle_hops"], counts["hops"]),
            "questions_with_idle_hop": share(counts["with_idle_hop"], counts["with_hops"]),
            "needless_relations": share(counts["needless"], counts["relations"]),
            "questions_with_needless_relation": share(
                counts["with_needless"], counts["with_relations"]
            ),
            "majority_of_type": {name: max(each) / sum(each) for name, each in by_type.items()},
            "shortcuts": {
                "majority": share(max(distribution.values(), default=0), answered),
                "ignore_question": share(counted, answered),
                "majority_by_scene_size": share(best_by_size.total(), answered),
                "majority_by_type": share(sum(map(max, by_type.values())), self.typed.total()),
                "first_hop_only": share(counts["first_hop_right"], counts["with_hops"]),
            },
        }


def _first_hop_only(question: Question, scene: Scene) -> Answer | None:
    program = question.program or ()
    later = programs.hop_positions(program, scene.world)[1:]
    return executor.try_execute(programs.without_hops(program, later), scene)
