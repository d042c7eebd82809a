"""Every way to give words roles that yields a given program, as a finite automaton.

A program does not say which word stands for which part of it, so the role tagger learns from
the total probability of all these taggings.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxvqa.models.parsers.role_tagger.rule import EXCESS, NOTHING, OPERATIONS, Instruction

END_ROLE = "end"  # the role of padding
IMPOSSIBLE = -1e9
_DEAD, _START, _ACCEPTED = range(3)  # an edge of zeros, which is padding, leads nowhere


class _Place(NamedTuple):
    changes: int = 0  # how many have been read
    asked: bool = False
    operation: str | None = None
    arguments: frozenset[str] = frozenset()  # of the step being read


def automaton(steps: Sequence[Instruction], roles: Sequence[str]) -> Int[np.ndarray, "edges 3"]:
    """Edges as (source, role, destination)."""
    edges = [(_ACCEPTED, roles.index(END_ROLE), _ACCEPTED)]
    numbers = {_Place(): _START}
    if steps[-1].operation == EXCESS:  # anything may come before the last word that names it
        numbers = {_Place(operation=EXCESS): _ACCEPTED + 1}
        edges += [(_START, role, _START) for role, name in enumerate(roles) if name != END_ROLE]
        edges.append((_START, roles.index(EXCESS), _ACCEPTED + 1))
    places = list(numbers)
    for place in places:
        for role, destination in _moves(place, steps):
            if destination is not None and destination not in numbers:
                numbers[destination] = _ACCEPTED + 1 + len(numbers)
                places.append(destination)
            number = _ACCEPTED if destination is None else numbers[destination]
            edges.append((numbers[place], roles.index(role), number))
    return np.array(edges)


def _moves(place: _Place, steps: Sequence[Instruction]) -> Iterator[tuple[str, _Place | None]]:
    *changes, question = steps
    candidates = changes[place.changes : place.changes + 1] + ([] if place.asked else [question])
    step = next(
        (step for step in candidates if step.operation == place.operation), Instruction(None)
    )
    missing = [argument for argument in step.arguments if argument not in place.arguments]
    for argument in missing:
        yield argument, place._replace(arguments=place.arguments | {argument})
    if place.arguments:
        if missing:
            return
        place = _Place(place.changes + (not step.asks), place.asked or step.asks, place.operation)
    yield NOTHING, place
    for operation in OPERATIONS:
        if place.asked or not operation == question.operation == EXCESS:
            yield operation, place._replace(operation=operation)
    if place.changes == len(changes) and (place.asked or not question.arguments):
        yield END_ROLE, None


def total_log_prob(
    log_probs: Float[Array, "words roles"], edges: Int[Array, "edges 3"]
) -> Float[Array, ""]:
    """The forward algorithm. The last word must be padding."""
    sources, roles, destinations = edges.T
    size = len(edges)  # there are no more states than edges

    def advance(scores: Array, word: Array) -> tuple[Array, None]:
        flow = scores[sources] + word[roles]
        peak = jax.ops.segment_max(jax.lax.stop_gradient(flow), destinations, size)
        peak = jnp.maximum(peak, IMPOSSIBLE)
        total = jax.ops.segment_sum(jnp.exp(flow - peak[destinations]), destinations, size)
        return peak + jnp.log(jnp.where(total < 0.5, 1.0, total)), None

    start = jnp.full(size, IMPOSSIBLE).at[_START].set(0.0)
    return jax.lax.scan(advance, start, log_probs)[0][_ACCEPTED]
