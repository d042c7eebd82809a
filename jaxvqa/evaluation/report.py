"""One self-contained HTML page of a model's metrics and example predictions."""

import base64
import io
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from html import escape
from importlib import resources
from string import Template
from typing import Any

from PIL import Image

from jaxvqa.data.images import Pixels, decode_image
from jaxvqa.evaluation.metrics import flat_program, programs_disagree
from jaxvqa.evaluation.summary import describe_splits
from jaxvqa.symbolic import executor
from jaxvqa.symbolic.failures import ProgramError
from jaxvqa.symbolic.questions import Example, Prediction
from jaxvqa.symbolic.scenes import Scene

VERDICTS = {
    "right": "Right",
    "lucky": "Right for the wrong reason",
    "wrong": "Wrong",
    "unknown": "No answer to compare",
}
SHOWN = 8  # of each verdict in each split


def verdict(example: Example, prediction: Prediction) -> str:
    if example.question.answer is None:
        return "unknown"
    if prediction.answer != example.question.answer:
        return "wrong"
    truth = flat_program(example.question)
    lucky = truth and prediction.program and programs_disagree(prediction.program, truth)
    return "lucky" if lucky else "right"


class Report:
    """`draw` pictures a scene that comes without an image, or returns None if it cannot."""

    def __init__(self, title: str, draw: Callable[[Scene], Pixels | None] = lambda _: None) -> None:
        self._title, self._draw = title, draw
        self._counts: Counter[tuple[str, str]] = Counter()
        self._cards: list[str] = []

    def add(self, split: str, example: Example, prediction: Prediction) -> None:
        outcome = verdict(example, prediction)
        self._counts[split, outcome] += 1
        if self._counts[split, outcome] <= SHOWN:
            self._cards.append(self._card(split, outcome, example, prediction))

    def html(self, splits: Mapping[str, Any]) -> str:
        totals = {v: sum(n for (_, o), n in self._counts.items() if o == v) for v in VERDICTS}
        filters = "".join(
            f'<label><input type="radio" name="show" id="{name}">{VERDICTS[name]} ({total})</label>'
            for name, total in totals.items()
            if total or name != "unknown"
        )
        page = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
        return Template(page).substitute(
            title=escape(self._title),
            metrics=escape(describe_splits({"splits": splits})),
            shown=SHOWN,
            filters=filters,
            cards="\n".join(self._cards),
        )

    def _card(self, split: str, outcome: str, example: Example, prediction: Prediction) -> str:
        question = example.question
        rows = {"Answer": prediction.error or prediction.answer, "True answer": question.answer}
        for name, program in (
            ("Program", prediction.program),
            ("True program", flat_program(question)),
        ):
            rows[name] = None if program is None else " ".join(program)
        facts = "".join(
            f"<dt>{name}</dt><dd><code>{escape(str(value))}</code></dd>"
            for name, value in rows.items()
            if value is not None
        )
        return (
            f'<article class="{outcome}"><div>{self._picture(example)}</div><div>'
            f"<p class=about><b>{VERDICTS[outcome]}</b> · {escape(split)} · "
            f"question {question.question_index}</p><h2>{escape(question.text)}</h2>"
            f"<dl>{facts}{_trace(example.scene, prediction)}</dl></div></article>"
        )

    def _picture(self, example: Example) -> str:
        if example.image:
            pixels: Pixels | None = decode_image(
                example.image, str(example.question.image_filename)
            )
        else:
            pixels = self._draw(example.scene) if example.scene else None
        if pixels is None:
            return "<p class=about>No picture</p>"
        image, buffer = Image.fromarray(pixels), io.BytesIO()
        image.thumbnail((360, 240))
        image.save(buffer, "JPEG", quality=85)
        data = base64.b64encode(buffer.getvalue()).decode()
        return f'<img alt="The scene" src="data:image/jpeg;base64,{data}">'


def _trace(scene: Scene | None, prediction: Prediction) -> str:
    if scene is None or prediction.program is None:
        return ""

    def objects(present: Iterable[int], gone: Iterable[int] = ()) -> str:
        marks = dict.fromkeys(present, "") | dict.fromkeys(gone, " gone")
        return "".join(
            f'<i class="{scene.objects[i]}{marks[i]}" title="{scene.objects[i]}{marks[i]}"></i>'
            for i in sorted(marks)
        )

    rows = [("Scene", objects(range(len(scene.objects))))]
    try:
        for hop in executor.trace(prediction.program, scene).hops:
            changes = escape(", ".join(hop.open_changes))
            rows.append((hop.description, f"{objects(hop.remaining, hop.removed)} {changes}"))
    except ProgramError:
        pass  # the card gives the error in place of the answer
    return "".join(f"<dt>{escape(name)}</dt><dd>{cell}</dd>" for name, cell in rows)
