"""A comparison as one HTML page, with examples of each model's each kind of error."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jaxvqa.comparison.mistakes import Case
from jaxvqa.comparison.tables import TABLES, Result
from jaxvqa.data.benchmarks import BenchmarkFolder
from jaxvqa.evaluation.metrics import flat_program
from jaxvqa.evaluation.pages import render_page, thumbnail
from jaxvqa.evaluation.shortcuts import EXPLANATIONS
from jaxvqa.scoring.scores import Score

SHOWN = 3  # of each kind, for each model and split
KINDS = {"correct": "Right", **EXPLANATIONS, "wrong": "Wrong, and its program cannot be run"}
KINDS |= {"unparsed": "Unparsed", "missing": "Missing"}


def comparison_page(
    result: Result,
    folder: BenchmarkFolder,
    scores: Mapping[str, Mapping[str, Score]],
    cases: Mapping[str, Mapping[str, Sequence[Case]]],
) -> str:
    cards: list[dict[str, Any]] = []
    pictures: dict[tuple[str, int], str | None] = {}
    for split, models in scores.items():
        shown = {name: list(_examples(models[name], cases[split][name])) for name in models}
        wanted = {c.position: c.verdict.question for each in shown.values() for c, _ in each}
        examples = folder.examples_of(split, wanted)
        for model, (case, kinds) in ((k, each) for k, found in shown.items() for each in found):
            example, key = examples[case.position], (split, case.verdict.question.image_index)
            if key not in pictures:
                pictures[key] = thumbnail(example, draw=lambda _: None)
            card: dict = {"model": model, "split": split, "kinds": kinds, "scene": example.scene}
            card["picture"] = list(pictures).index(key) if pictures[key] else None
            cards.append(
                card
                | {"verdict": case.verdict, "truth": flat_program(example.question, folder.world)}
            )
    return render_page(
        "comparison.html",
        title=f"{', '.join(result['models'])} on {result['benchmark']}",
        tables={name: table(result) for name, table in TABLES.items()},
        models=list(result["models"]),
        splits=list(scores),
        kinds={k: v for k, v in KINDS.items() if any(k in card["kinds"] for card in cards)},
        shown=SHOWN,
        pictures=list(pictures.values()),
        cards=cards,
    )


def _examples(score: Score, wrong: Sequence[Case]) -> Iterator[tuple[Case, list[str]]]:
    seen: Counter[str] = Counter()
    others = (Case(at, v, None) for at, v in enumerate(score.verdicts) if v.status != "wrong")
    for case in itertools.chain(wrong, others):
        kinds = case.mistake.explanations if case.mistake else [str(case.verdict.status)]
        if any(seen[kind] < SHOWN for kind in kinds):
            seen.update(kinds)
            yield case, kinds
