"""One self-contained HTML page of a model's metrics and example predictions."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from jaxvqa.data.images import Pixels
from jaxvqa.evaluation.metrics import flat_program
from jaxvqa.evaluation.pages import render_page, thumbnail
from jaxvqa.evaluation.summary import describe_splits
from jaxvqa.symbolic import executor
from jaxvqa.symbolic.analysis.disagreement import programs_disagree
from jaxvqa.symbolic.questions import Example, Prediction
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trees import draw_trees

OUTCOMES = {
    "right": "Right",
    "lucky": "Right for the wrong reason",
    "wrong": "Wrong",
    "unknown": "No answer to compare",
}
SHOWN = 8  # of each verdict in each split


def verdict(example: Example, prediction: Prediction) -> str:
    if example.question.answer is None or not prediction.is_run:
        return "unknown"
    if prediction.answer != example.question.answer:
        return "wrong"
    truth = flat_program(example.question, example.world)
    lucky = (
        truth and prediction.program and programs_disagree(prediction.program, truth, example.world)
    )
    return "lucky" if lucky else "right"


class Report:
    """`draw` pictures a scene that comes without an image, or returns None if it cannot."""

    def __init__(self, draw: Callable[[Scene], Pixels | None] = lambda _: None) -> None:
        self._draw = draw
        self._counts: Counter[tuple[str, str]] = Counter()
        self._cards: list[dict[str, Any]] = []

    def add(self, split: str, example: Example, prediction: Prediction) -> None:
        outcome = verdict(example, prediction)
        self._counts[split, outcome] += 1
        if self._counts[split, outcome] <= SHOWN:
            card = {"split": split, "outcome": outcome, "picture": thumbnail(example, self._draw)}
            trace = {
                "truth": flat_program(example.question, example.world),
                "steps": _steps(example, prediction),
            }
            card["tree"] = draw_trees(prediction.parse.to_json()) if prediction.parse else None
            self._cards.append({**card, **trace, **vars(example), **vars(prediction)})

    def html(self, title: str, splits: Mapping[str, Any]) -> str:
        counts = {v: sum(n for (_, o), n in self._counts.items() if o == v) for v in OUTCOMES}
        return render_page(
            "report.html",
            title=title,
            metrics=describe_splits({"splits": splits}),
            shown=SHOWN,
            outcomes=OUTCOMES,
            splits=list(splits),
            totals={name: f"{OUTCOMES[name]} ({count})" for name, count in counts.items() if count},
            cards=self._cards,
        )


def _steps(example: Example, prediction: Prediction) -> list[tuple[executor.Step, list[Any]]]:
    """Each step, with the name of each object that it sees and whether it keeps that one."""
    if not (workings := executor.workings(prediction, example.scene)):
        return []
    names, steps = dict(enumerate(workings.scene.names)), []
    for step in workings.steps:
        names.update(step.hop.repainted if step.hop else ())
        kept = step.hop.remaining if step.hop else step.objects
        steps.append((step, [(names[index], index in kept) for index in step.present]))
    return steps
