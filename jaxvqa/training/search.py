"""Learning from answers alone, by asking the executor which short programs reach them.

Sampling finds a right program too rarely for a parser that knows nothing yet, and REINFORCE then
settles on guesses such as "one fewer". Trying every short program finds them all.
"""

import contextlib
import itertools
import random
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxvqa.errors import InputError
from jaxvqa.models.parameters import Params
from jaxvqa.parser import Architecture
from jaxvqa.symbolic import steps
from jaxvqa.symbolic.attributes import ATTRIBUTE_OF
from jaxvqa.symbolic.executor import try_execute
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.questions import Example
from jaxvqa.vocabulary import MAX_WORDS, stack

_MAX_NUMBER = 10
_CANDIDATES = 48  # for each question; where more reach its answer, a random choice of them
# Below 1, this spreads credit over the candidates, so that an early favourite cannot take it all.
_SHARPNESS = 0.5


def short_programs() -> list[Tokens]:
    """Every program of one step with one or two arguments."""
    arguments = [*ATTRIBUTE_OF, *map(str, range(_MAX_NUMBER + 1))]
    return [
        steps.program_of([steps.Step(operation, chosen)])
        for operation in steps.OPERATIONS
        for size in (1, 2)
        for chosen in itertools.combinations(arguments, size)
        if len({ATTRIBUTE_OF.get(argument) for argument in chosen}) == size
        and (operation == steps.TAKE or chosen[-1].isdigit() != (operation == steps.COUNT))
    ]


class Search:
    """The likelihood of any short program that gives a question's answer on its scene."""

    def __init__(self, architecture: Architecture, examples: Sequence[Example]) -> None:
        self._architecture = architecture
        targets = {}
        for program in short_programs():
            with contextlib.suppress(InputError):  # this parser cannot say it
                targets[program] = architecture.abstract.target(program, MAX_WORDS)
        if not targets:
            raise InputError("search needs a parser that can express one-step programs")
        self._targets = stack(list(targets.values()))
        self._found = {e.question: _consistent(list(targets), e) for e in examples}

    def batch(self, examples: Sequence[Example]) -> tuple[np.ndarray, ...]:
        words = stack([self._architecture.vocabulary.encode(e.question.text) for e in examples])
        found = np.stack([self._found[example.question] for example in examples])
        return words, self._targets[found], found >= 0

    def loss(self, params: Params, batch: tuple[Array, ...], _: jax.Array) -> tuple[Array, dict]:
        words, targets, found = batch
        log_probs = self._architecture.bind(params).target_log_probs(
            jnp.repeat(words, _CANDIDATES, axis=0), targets.reshape(-1, *targets.shape[2:])
        )
        scores = jnp.where(found, _SHARPNESS * log_probs.reshape(found.shape), -1e9)
        return -(jax.nn.logsumexp(scores, axis=1) * found.any(axis=1)).mean() / _SHARPNESS, {}


def _consistent(programs: Sequence[Tokens], example: Example) -> np.ndarray:
    """The places of the programs that reach the answer, padded with -1."""
    scene, question = example.scene, example.question
    assert scene is not None
    found = [i for i, p in enumerate(programs) if try_execute(p, scene) == question.answer]
    random.Random(question.question_index).shuffle(found)
    return np.array((found + [-1] * _CANDIDATES)[:_CANDIDATES])
