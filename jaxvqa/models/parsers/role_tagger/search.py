"""Learning from answers alone, by asking the executor which short programs reach them.

Sampling finds a right program too rarely for a parser that knows nothing yet, and REINFORCE then
settles on guesses such as "one fewer". Trying every short program finds them all.
"""

import contextlib
import itertools
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxvqa.data.vocabulary import MAX_WORDS, stack
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.architecture import Architecture
from jaxvqa.models.parsers.role_tagger.rule import COUNT, TAKE, Instruction, program_of
from jaxvqa.nn.parameters import Params, state_of
from jaxvqa.symbolic.executor import try_execute
from jaxvqa.symbolic.programs import Tokens, filter_token
from jaxvqa.symbolic.questions import Example
from jaxvqa.symbolic.world import World

_CANDIDATES = 64  # an answer that more programs reach says too little, and is left to REINFORCE
# Below 1, this spreads credit over the candidates, so that an early favourite cannot take it all.
_SHARPNESS = 0.8
_MOST_DESCRIPTIONS = 5000


def short_programs(world: World) -> list[Tokens]:
    """Every step that removes or counts what some attributes describe.

    Steps with a number are left out: for any answer there is a number that gives it.
    """
    options = [[*(filter_token(a, v) for v in values), ""] for a, values in world.terms.items()]
    if (count := math.prod(map(len, options))) > _MOST_DESCRIPTIONS:
        raise InputError(
            f"search tries every description, and {world.name} has {count:,} where the limit is "
            f"{_MOST_DESCRIPTIONS:,}; learn from programs, with --config.search.steps=0"
        )
    kinds = itertools.product(*options)
    descriptions = [tuple(filter(None, kind)) for kind in kinds if any(kind)]
    return [
        program_of([Instruction(operation, d)], world)
        for operation in (TAKE, COUNT)
        for d in descriptions
    ]


class Search:
    """The likelihood of any short program that gives a question's answer on its scene."""

    def __init__(self, architecture: Architecture, examples: Sequence[Example]) -> None:
        self._architecture = architecture
        targets = {}
        for program in short_programs(architecture.world):
            with contextlib.suppress(InputError):  # this parser cannot say it
                targets[program] = architecture.abstract.target(program, MAX_WORDS)
        self._found = {
            example.question: np.array(found + [-1] * (_CANDIDATES - len(found)))
            for example in examples
            if 0 < len(found := _consistent(list(targets), example)) <= _CANDIDATES
        }
        if not self._found:
            raise InputError("search found no answer that singles out a few one-step programs")
        self.examples = [example for example in examples if example.question in self._found]
        self._targets = stack(list(targets.values()))

    def batch(self, examples: Sequence[Example], step: int = 0) -> tuple[np.ndarray, ...]:
        words = stack([self._architecture.vocabulary.encode(e.question.text) for e in examples])
        found = np.stack([self._found[example.question] for example in examples])
        return words, self._targets[found], found >= 0

    def loss(self, params: Params, batch: tuple[Array, ...], key: Array) -> tuple[Array, dict]:
        words, targets, found = batch
        network = self._architecture.bind(params, key)
        log_probs = network.target_log_probs(
            jnp.repeat(words, _CANDIDATES, axis=0), targets.reshape(-1, *targets.shape[2:])
        )
        scores = jnp.where(found, _SHARPNESS * log_probs.reshape(found.shape), -1e9)
        return -jax.nn.logsumexp(scores, axis=1).mean() / _SHARPNESS, state_of(network)


def _consistent(programs: Sequence[Tokens], example: Example) -> list[int]:
    """The places of the programs that reach the answer."""
    assert example.scene is not None
    answers = (try_execute(program, example.scene) for program in programs)
    return [place for place, answer in enumerate(answers) if answer == example.question.answer]
