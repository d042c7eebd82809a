"""A comparison as one HTML page, which browses every question with every model's answer."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from jaxvqa.comparison.benchmark import Benchmark
from jaxvqa.comparison.splits import ComparedSplit
from jaxvqa.comparison.tables import CAPTIONS, TABLES, Result
from jaxvqa.evaluation.breakdown import in_order
from jaxvqa.evaluation.metrics import flat_program
from jaxvqa.evaluation.pages import render_page, thumbnail
from jaxvqa.evaluation.shortcuts import SHORTCUTS, UNEXPLAINED
from jaxvqa.symbolic.questions import Question

MAX_PICTURES = 600  # of about 10 kB each
_KINDS = SHORTCUTS | {UNEXPLAINED: "Wrong, by no shortcut", "wrong": "Wrong, not diagnosed"}
_KINDS |= {"unparsed": "Unparsed", "missing": "Missing"}
_FACETS = {"by_hops": "Hops", "by_type": "Type", "by_held_out": "Held out"}


def comparison_page(result: Result, benchmark: Benchmark, splits: Sequence[ComparedSplit]) -> str:
    records = _Records(benchmark, list(result["models"]), MAX_PICTURES // len(splits))
    questions = [record for split in splits for record in records.of(split)]
    facets = {
        "Split": _facet([[each["split"]] for each in questions], list),
        **{label: _facet(_labels(splits, key), in_order) for key, label in _FACETS.items()},
        "Picture": _facet([["No" if q["picture"] is None else "Yes"] for q in questions], sorted),
    }
    tables = {name: table(result) for name, table in TABLES.items()}
    return render_page(
        "comparison.html",
        script="comparison.js",
        title=f"{', '.join(result['models'])} on {result['benchmark']}",
        tables={CAPTIONS[name]: table for name, table in tables.items() if table.rows},
        has_seeds=any(model["seeds"] > 1 for model in result["models"].values()),
        is_diagnosed=bool(tables["diagnosis"].rows),
        objects=list(records.objects),
        data={
            "models": records.models,
            "kinds": list(records.kinds),
            "scenes": list(records.scenes),
            "pictures": list(records.pictures),
            "facets": facets,
            "questions": questions,
        },
    )


class _Numbering(dict[Hashable, int]):
    """Numbers values as they come, so that the page holds each of them once."""

    def __missing__(self, value: Hashable) -> int:
        return self.setdefault(value, len(self))


class _Records:
    """Questions as comparison.js reads them."""

    def __init__(self, benchmark: Benchmark, models: list[str], pictures_per_split: int) -> None:
        self._benchmark, self.models, self._most = benchmark, models, pictures_per_split
        self.kinds, self.objects, self.scenes, self.pictures = (_Numbering() for _ in range(4))

    def of(self, split: ComparedSplit) -> Iterator[dict[str, Any]]:
        scenes = self._benchmark.scenes(split.name, dict(enumerate(split.questions)))
        thumbnails = _thumbnails(self._benchmark, split, self._most)
        for at, question in enumerate(split.questions):
            scene, picture = scenes.get(at), thumbnails.get(_image_of(question))
            yield {
                "id": question.id or str(question.question_index),
                "split": split.name,
                "text": question.text,
                "truth": str(question.answer),
                "program": " ".join(flat_program(question, self._benchmark.world) or ()),
                "scene": scene and self.scenes[tuple(self.objects[name] for name in scene.names)],
                "picture": picture and self.pictures[picture],
                "verdicts": [list(self._verdicts(split, model, at)) for model in self.models],
            }

    def _verdicts(self, split: ComparedSplit, model: str, at: int) -> Iterator[list[Any]]:
        for verdict in split.models[model].verdicts_at(at) if model in split.models else ():
            mistake = split.mistakes.explain(at, verdict)
            statuses = mistake.explanations if mistake else [verdict.status]
            errors = [self.kinds[_KINDS[each]] for each in statuses if each != "correct"]
            answer = "" if verdict.found is None else str(verdict.found)
            yield [errors, answer, "" if verdict.reply == answer else verdict.reply]


def _image_of(question: Question) -> Hashable:
    return question.image_index, question.image_filename


def _thumbnails(benchmark: Benchmark, split: ComparedSplit, most: int) -> dict[Hashable, Any]:
    """Of `most` images, beginning with those about which some answer is wrong."""
    all_right = np.vstack([scores.outcomes.right for scores in split.models.values()]).all(axis=0)
    first: dict[Hashable, int] = {}
    for at in np.argsort(all_right, kind="stable").tolist():
        first.setdefault(_image_of(split.questions[at]), at)
    chosen = {at: split.questions[at] for at in list(first.values())[:most]}
    return {
        _image_of(each.question): thumbnail(each) for each in benchmark.pictured(split.name, chosen)
    }


def _labels(splits: Sequence[ComparedSplit], key: str) -> list[list[str]]:
    """For each question, the groups that it is in."""
    labels: list[list[str]] = []
    for split in splits:
        own: list[list[str]] = [[] for _ in split.questions]
        for name, positions in split.groups[key].items():
            for at in positions:
                own[at].append(name)
        labels += [each or ["none"] for each in own]
    return labels


def _facet(
    labels: Sequence[Iterable[str]], order: Callable[[Collection[str]], list[str]]
) -> dict[str, Any]:
    """The labels to choose from, and each question's by their numbers."""
    names = order(dict.fromkeys(label for own in labels for label in own))
    numbers = {name: number for number, name in enumerate(names)}
    return {"labels": names, "of": [[numbers[label] for label in own] for own in labels]}
