"""The inside algorithm over any semiring.

Nothing here knows of operators. A grammar is four tables of rules over numbered symbols, and a
derivation's score is the sum of `scores[label, word]` over the labels that its rules put on words.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

IMPOSSIBLE = -1e9
MAX_SPAN = 200  # words in one clause; a sequence of clauses may be any length
# Symbol 0 derives nothing, so a row of zeros is padding. So does state 0.
EMPTY = 1  # the symbol that spans no words
START, FINISH = 1, 2  # states
BEFORE, AFTER = 0, 1  # where a word stands, beside the span that it joins

_NEGLIGIBLE = 1e-30

Scores = Float[Array, "labels *batch words"]


class Grammar(NamedTuple):
    words: Int[Array, "rules 4"]  # parent, child, the word's label, BEFORE or AFTER
    pairs: Int[Array, "rules 5"]  # parent, left, right, labels for the first and the last word
    renames: Int[Array, "rules 2"]  # parent, child; no rename has a child that another makes
    clauses: Int[Array, "rules 3"]  # a state, the state before it, and the symbol between them
    symbols: int
    states: int


class Semiring(NamedTuple):
    """How the weights of alternatives combine. Those of parts always multiply."""

    total: Callable[..., Array]  # along an axis
    into: Callable[[Array, Array, Array], Array]  # a table, the rows to add to, and what to add


SUM = Semiring(jnp.sum, lambda table, rows, weights: table.at[rows].add(weights))
MAX = Semiring(jnp.max, lambda table, rows, weights: table.at[rows].max(weights))


class Chart(NamedTuple):
    """Weights, not their logarithms, which would be three times as slow. So that they stay in
    range, each span has a scale of its own; what is `_NEGLIGIBLE` beside that counts as 0.
    """

    weights: Float[Array, "widths symbols *batch starts"]  # from width 1
    log_scales: Float[Array, "widths *batch starts"]
    prefixes: Float[Array, "ends states *batch"]  # the score of the clauses before each end


def inside(grammar: Grammar, scores: Scores, semiring: Semiring, span: int = MAX_SPAN) -> Chart:
    """The total of each symbol over each span. A padding word's scores are `IMPOSSIBLE`."""
    span = min(span, scores.shape[-1])
    parent, child, label, side = grammar.words.T
    pair, left, right, first_label, last_label = grammar.pairs.T
    parents, (renamed, named) = jnp.concatenate([parent, pair]), grammar.renames.T
    is_before = (side == BEFORE).reshape(-1, *[1] * (scores.ndim - 1))
    peaks = jax.lax.stop_gradient(scores[label].max(axis=0))
    firsts, nothing = jnp.exp(scores[first_label]), jnp.zeros((grammar.symbols, *peaks.shape))

    def widen(carry: tuple, width: Array) -> tuple[tuple, tuple]:
        # The k-th of `lefts` is k + 1 words wide, and the k-th of `rights` is the rest of the span.
        (narrower, scale), (lefts, left_scales), (rights, right_scales), at_end = carry
        words, lasts, last_peaks = at_end
        later = _later(narrower, narrower[..., -1:] * (width == 1)), _later(scale, scale[..., -1:])
        scales = jnp.stack([peaks + later[1], scale + last_peaks])
        scales = jnp.concatenate([scales, left_scales + right_scales])
        shares = jnp.exp(scales - scales.max(axis=0))
        beside = jnp.concatenate([later[0] * shares[0], narrower * shares[1]])
        by_word = words * beside[child + side * grammar.symbols]
        by_pair = semiring.total(lefts * rights * shares[2:, None], axis=0) * firsts * lasts
        spans = semiring.into(nothing, parents, jnp.concatenate([by_word, by_pair]))
        spans, scale = _rescaled(semiring.into(spans, renamed, spans[named]), scales.max(axis=0))
        carry = (
            (spans, scale),
            (lefts.at[width - 1].set(spans[left]), left_scales.at[width - 1].set(scale)),
            (
                _later(_pushed(spans[right], rights)),
                _later(_pushed(scale, right_scales), IMPOSSIBLE),
            ),
            (
                jnp.where(is_before, words, _later(words)),
                _later(lasts),
                _later(last_peaks, IMPOSSIBLE),
            ),
        )
        return carry, (spans, scale)

    none = jnp.zeros((span, *firsts.shape)), jnp.full((span, *peaks.shape), IMPOSSIBLE)
    at_end = jnp.exp(scores[label] - peaks), jnp.exp(scores[last_label]), peaks
    start = (nothing.at[EMPTY].set(1.0), jnp.zeros_like(peaks)), none, none, at_end
    _, (weights, scales) = jax.lax.scan(widen, start, jnp.arange(1, span + 1))
    return Chart(weights, scales, _prefixes(grammar, weights, scales, semiring))


def _later(by_start: Array, last: Array | float = 0.0) -> Array:
    """What starts one word later."""
    return jnp.concatenate([by_start[..., 1:], jnp.broadcast_to(last, by_start[..., :1].shape)], -1)


def _pushed(first: Array, others: Array) -> Array:
    return jnp.concatenate([first[None], others[:-1]])


def _rescaled(weights: Array, log_scale: Array) -> tuple[Array, Array]:
    peak = jax.lax.stop_gradient(weights.max(axis=0))
    weights = jnp.where(weights > _NEGLIGIBLE, weights / jnp.maximum(peak, _NEGLIGIBLE), 0.0)
    return weights, jnp.maximum(safe_log(peak) + log_scale, IMPOSSIBLE)


def safe_log(weights: Array) -> Array:
    some = weights > _NEGLIGIBLE
    return jnp.where(some, jnp.log(jnp.where(some, weights, 1.0)), IMPOSSIBLE)


def _prefixes(grammar: Grammar, weights: Array, scales: Array, semiring: Semiring) -> Array:
    """States differ too much to share a scale, so these are logarithms."""
    state, earlier, symbol = grammar.clauses.T
    clauses = safe_log(weights[:, symbol]) + scales[:, None]
    widths, ends = jnp.ogrid[: len(weights), : weights.shape[-1]]
    by_end = clauses[widths.T, ..., jnp.maximum(ends - widths, 0).T]  # ends, widths, rules, *batch
    none = jnp.full((grammar.states, *weights.shape[2:-1]), IMPOSSIBLE)

    def advance(before: Array, ending: Array) -> tuple[Array, Array]:
        options = before[:, earlier] + ending
        peaks = none.at[state].max(jax.lax.stop_gradient(options.max(axis=0)))
        options = semiring.total(jnp.exp(options - peaks[state]), axis=0)
        prefix = peaks + safe_log(semiring.into(jnp.zeros_like(none), state, options))
        return _pushed(prefix, before), prefix

    first = none.at[START].set(0.0)
    before = jnp.broadcast_to(none, (len(weights), *none.shape)).at[0].set(first)
    return jnp.concatenate([first[None], jax.lax.scan(advance, before, by_end)[1]])
