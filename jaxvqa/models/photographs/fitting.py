"""Fits a `Reranker` to questions about photographs that have programs and answers."""

import contextlib
import dataclasses
import heapq
from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import scipy.optimize
import tqdm
from jaxtyping import Float
from scipy.special import logsumexp

from jaxvqa.errors import InputError
from jaxvqa.models.photographs.perceiver import OpenPerceiver
from jaxvqa.models.photographs.photograph_evidence import look_and_execute
from jaxvqa.models.photographs.reranking import FEATURES, Reranker, count_answers, features, kind_of
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.programs import Program
from jaxvqa.symbolic.questions import Answer, Example

_LEAST = 30  # questions of a kind; one with fewer is answered as it is without training
_MOST_CONTEXTS = 100_000  # that are kept, the commonest first
_PENALTY = 1.0
Case = tuple[Float[np.ndarray, "candidates features"], int]  # and the row that is right


def fit(train: Iterable[Example], perceiver: OpenPerceiver | None = None) -> dict[str, Any]:
    """Answers are counted in all the examples, and weights fitted on those that have an image."""
    asked, by_image = [], defaultdict[bytes, list[tuple[Program, Answer]]](list)
    names = dict[bytes, str]()
    for example in train:
        question = example.question
        if question.program and question.program[-1].inputs and question.answer is not None:
            asked.append((question.program, question.answer))
            if example.image:
                by_image[example.image].append(asked[-1])
                names[example.image] = question.image_filename or f"image {question.image_index}"
    if not by_image:
        raise InputError("to learn from photographs, questions need both programs and answers")
    counts, perceiver = count_answers(asked), perceiver or OpenPerceiver()
    cases = defaultdict[str, list[Case]](list)
    for image, own in tqdm.tqdm(by_image.items(), "photographs", leave=False, disable=None):
        # The counts must not hold this picture's answers, or they would seem to need no picture.
        less = {context: counts[context] - n for context, n in count_answers(own).items()}
        others = ChainMap[str, Counter[str]](less, counts)
        photograph = perceiver.look(image, names[image])
        for program, answer in own:
            with contextlib.suppress(ProgramError):  # then there are no answers to weigh
                evidence, outcome = look_and_execute(program, photograph)
                candidates, rows = features(program, outcome.answers, evidence.seen(), others)
                right = candidates.index(answer) if answer in candidates else len(candidates)
                cases[kind_of(program)].append((rows, right))
    weights = {kind: _weights(each) for kind, each in cases.items() if len(each) >= _LEAST}
    weights = {kind: each for kind, each in weights.items() if _helps(each, cases[kind])}
    kept = heapq.nlargest(_MOST_CONTEXTS, counts, key=lambda context: counts[context].total())
    return dataclasses.asdict(
        Reranker({context: dict(counts[context]) for context in kept}, weights)
    )


def _helps(weights: Sequence[float], cases: Sequence[Case]) -> bool:
    """Whether they give as many right answers as the executor, whose best is the first row."""
    gains = (int((rows @ weights)[:-1].argmax() == right) - (right == 0) for rows, right in cases)
    return sum(gains) >= 0


def _weights(cases: Sequence[Case]) -> list[float]:
    """Those under which the right answers are likeliest, less a penalty on their squares."""
    rows = np.zeros((len(cases), max(len(each) for each, _ in cases), FEATURES))
    padding = np.full(rows.shape[:2], -np.inf)
    for at, (each, _) in enumerate(cases):
        rows[at, : len(each)], padding[at, : len(each)] = each, 0
    right = sum(each[at] for each, at in cases)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = rows @ weights + padding
        totals = logsumexp(logits, axis=1, keepdims=True)
        expected = np.einsum("qc,qcf->f", np.exp(logits - totals), rows)
        value = totals.sum() - right @ weights + _PENALTY * weights @ weights / 2
        return value, expected - right + _PENALTY * weights

    return scipy.optimize.minimize(loss, np.zeros(FEATURES), jac=True).x.round(5).tolist()
