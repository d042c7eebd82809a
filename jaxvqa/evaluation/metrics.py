"""The metrics of a model's predictions on a split."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any

import numpy as np
import tqdm

from jaxvqa.data.datasets import chunks
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.analysis.disagreement import programs_disagree
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.equivalence import equivalent
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.questions import Example, Prediction, Question
from jaxvqa.symbolic.world import World

Predict = Callable[[Sequence[Example]], Iterable[Prediction]]
_WINDOW = 1024  # examples that a model is given at once, and so that are held in memory
_COVERAGES = (0.25, 0.5, 0.75, 0.9, 1.0)
_BINS = 10


def measure(examples: Iterable[Example], predictions: Iterable[Prediction]) -> dict[str, Any]:
    """The metrics of a split. One is None where the questions or the model give no basis for it.

    `right_from_wrong_program` is a share of the right answers; the rest are shares of questions.
    `equivalent_programs` is there only where it exceeds `program_accuracy`, and the metrics of
    doubt only for a model that gives a confidence.
    """
    tally: Counter[str] = Counter()
    answers: Counter[Any] = Counter()
    judged: list[tuple[float, bool, bool]] = []
    for example, prediction in zip(examples, predictions, strict=True):
        question = example.question
        right = question.answer is not None and prediction.answer == question.answer
        tally["count"] += 1
        tally["right"] += right
        if question.answer is not None and prediction.is_run:
            answers[question.answer] += 1
            if prediction.confidence is not None:
                judged.append((prediction.confidence, prediction.doubtful, right))
        if prediction.program is None:
            continue
        tally["parsed"] += prediction.is_run
        tally["failed"] += prediction.is_run and prediction.answer is None
        if (true_program := flat_program(question, world := example.world)) is not None:
            tally["annotated"] += 1
            tally["exact"] += prediction.program == true_program
            tally["equivalent"] += equivalent(prediction.program, true_program, world)
            if right and not world.is_open:  # whose programs `programs_disagree` cannot judge
                tally["annotated_right"] += 1
                tally["lucky"] += programs_disagree(prediction.program, true_program, world)

    reordered = {"equivalent_programs": share(tally["equivalent"], tally["annotated"])}
    return {
        "count": tally["count"],
        "with_answers": answers.total(),
        "answer_accuracy": share(tally["right"], answers.total()),
        "program_accuracy": share(tally["exact"], tally["annotated"]),
        **(reordered if tally["equivalent"] > tally["exact"] else {}),
        "failed_programs": share(tally["failed"], tally["parsed"]),
        "right_from_wrong_program": share(tally["lucky"], tally["annotated_right"]),
        "majority_rate": share(max(answers.values(), default=0), answers.total()),
        **(_against_coverage(judged) if judged else {}),
    }


def input_of(examples: Iterable[Example]) -> str:
    """What a parser answers from."""
    first = next(iter(examples), None)
    if first and not first.scene:
        return "pixels" if first.image else "the questions alone"
    return "annotated scenes"


def _against_coverage(judged: Sequence[tuple[float, bool, bool]]) -> dict[str, Any]:
    """From each answer's confidence, whether it was doubted, and whether it was right."""
    confidence, doubted, right = map(np.array, zip(*judged, strict=True))
    # Answers of equal confidence share their mean, so the order of the questions does not matter.
    _, level, counts = np.unique(-confidence, return_inverse=True, return_counts=True)
    so_far = np.repeat(np.bincount(level, right) / counts, counts).cumsum()
    kept = {f"{part:g}": math.ceil(part * len(right)) for part in _COVERAGES}
    return {
        "undoubted": float(1 - doubted.mean()),
        "undoubted_accuracy": share(int(right[~doubted].sum()), int((~doubted).sum())),
        "calibration_error": _calibration_error(confidence, right),
        "accuracy_by_coverage": {part: float(so_far[n - 1] / n) for part, n in kept.items()},
    }


def _calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """How far confidence is from accuracy, over ten bins of equal width, by their sizes."""
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def measure_model(
    predict: Predict, examples: Iterable[Example], name: str = "testing"
) -> dict[str, Any]:
    """`measure`, in a single pass over the examples, with a progress bar if that takes a while."""
    asked, checked = itertools.tee(examples)
    total = len(examples) if isinstance(examples, Sized) else None
    # Answers come in bursts, so an estimate of the time left would be wild.
    shape = "{desc}: {n_fmt} of {total_fmt} answered [{elapsed}]"
    options: dict[str, Any] = {"mininterval": 1, "delay": 3, "leave": False, "bar_format": shape}
    answered = itertools.chain.from_iterable(map(predict, chunks(asked, _WINDOW)))
    with tqdm.tqdm(answered, name, total, **options) as predictions:
        return measure(checked, predictions)


def measure_tests(predict: Predict, splits: Mapping[str, Iterable[Example]]) -> dict[str, Any]:
    names = [name for name in splits if name.startswith("test")]
    with tqdm.tqdm(names, "testing", unit="split", mininterval=1) as shown:
        return {name: measure_model(predict, splits[name], name) for name in shown}


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def flat_program(question: Question, world: World = CLEVR) -> Tokens | None:
    """The question's own program, if it has one that is well typed."""
    try:
        return programs.to_flat(question.program, world) if question.program else None
    except ProgramError:
        return None
