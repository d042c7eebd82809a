"""Reads derivations off a chart on the device: the best, or samples."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxvqa.models.parsers.chart.inside import (
    AFTER,
    BEFORE,
    EMPTY,
    FINISH,
    IMPOSSIBLE,
    Chart,
    Grammar,
    Scores,
    safe_log,
)


class Derivation(NamedTuple):
    """A derivation's rules, parents first and right before left. -1 follows the last."""

    rules: Int[Array, "*derivations steps"]  # rows of the grammar's four tables, numbered through
    starts: Int[Array, "*derivations steps"]
    ends: Int[Array, "*derivations steps"]


def score_of(grammar: Grammar, scores: Scores, steps: Derivation) -> Float[Array, " *derivations"]:
    _, _, label, side = grammar.words.T
    others = jnp.full(len(grammar.renames) + len(grammar.clauses) + 1, -1)
    first = jnp.concatenate([jnp.where(side == BEFORE, label, -1), grammar.pairs[:, 3], others])
    last = jnp.concatenate([jnp.where(side == AFTER, label, -1), grammar.pairs[:, 4], others])
    scores = jnp.pad(scores, ((0, 1), (0, 0)))  # label -1 scores 0
    both = scores[first[steps.rules], steps.starts] + scores[last[steps.rules], steps.ends - 1]
    return both.sum(axis=-1)


def derivations(
    grammar: Grammar,
    scores: Scores,
    chart: Chart,
    length: Array,
    count: int,
    key: Array | None = None,
) -> Derivation:
    """The best derivation in a `MAX` chart; or, with a key, `count` samples from a `SUM` chart.

    Both go down from the root. A derivation that does not exist has no steps.
    """
    most = 3 * scores.shape[1]
    rows = jnp.arange(count)

    def descend(carry: tuple) -> tuple:
        time, stack, depth, steps = carry
        items = stack[rows, jnp.maximum(depth - 1, 0)]
        options = jax.vmap(lambda item: _options(grammar, scores, chart, item))(items)
        # A finished derivation has one option, which is to stay as it is.
        options = jnp.where(depth[:, None] > 0, options, IMPOSSIBLE * jnp.arange(options.shape[1]))
        if key is None:
            choice = options.argmax(axis=1)
        else:
            choice = jax.random.categorical(jax.random.fold_in(key, time), options)
        live = depth > 0
        rule, parts = jax.vmap(lambda *both: _parts(grammar, chart, *both))(items, choice)
        steps = steps.at[:, time].set(jnp.where(live[:, None], items.at[:, 0].set(rule), -1))
        depth = jnp.where(live, depth - 1, 0)
        for part in parts:  # one that spans no words is complete
            stack = stack.at[rows, depth].set(part)
            depth += live & (part[:, 2] > part[:, 1])
        return time + 1, stack, depth, steps

    # An item is a symbol, or a state numbered after the symbols, with its start and end.
    root = jnp.array([grammar.symbols + FINISH, 0, length])
    stack = jnp.broadcast_to(root, (count, len(chart.weights) + 3, 3))
    exists = chart.prefixes[length, FINISH] > IMPOSSIBLE / 2
    start = (0, stack, jnp.full(count, exists, int), jnp.full((count, most, 3), -1))
    *_, found = jax.lax.while_loop(lambda carry: carry[2].any(), descend, start)
    return Derivation(*jnp.moveaxis(found, -1, 0))


def _options(grammar: Grammar, scores: Scores, chart: Chart, item: Array) -> Array:
    """The score of each way to make an item: by a word, a pair, a rename or a clause."""
    symbol, start, end = item
    width, widths = end - start, jnp.arange(1, len(chart.weights) + 1)

    def spans(symbols: Array, starts: Array, widths: Array) -> Array:
        score = (
            safe_log(chart.weights[widths - 1, symbols, starts])
            + chart.log_scales[widths - 1, starts]
        )
        return jnp.where(widths > 0, score, jnp.where(symbols == EMPTY, 0.0, IMPOSSIBLE))

    parent, child, label, side = grammar.words.T
    by_word = scores[label, jnp.where(side == BEFORE, start, end - 1)]
    by_word += spans(child, start + (side == BEFORE), width - 1)
    pair, left, right, first, last = grammar.pairs.T[..., None]
    by_pair = spans(left, start, widths) + spans(right, start + widths, width - widths)
    by_pair += scores[first, start] + scores[last, end - 1]
    renamed, named = grammar.renames.T
    state, earlier, clause = grammar.clauses.T[..., None]
    by_clause = chart.prefixes[end - widths, earlier] + spans(clause, end - widths, widths)
    options = (
        (by_word, parent == symbol),
        (by_pair, (pair == symbol) & (widths < width)),
        (spans(named, start, width), renamed == symbol),
        (by_clause, (grammar.symbols + state == symbol) & (widths <= width)),
    )
    return jnp.concatenate([jnp.where(fits, each, IMPOSSIBLE).ravel() for each, fits in options])


def _parts(grammar: Grammar, chart: Chart, item: Array, choice: Array) -> tuple[Array, tuple]:
    """The rule of one of `_options`, and the two items that it leaves to derive."""
    _, start, end = item
    widest = len(chart.weights)
    tables = grammar[:4]
    per_rule = jnp.array([1, widest, 1, widest])
    sizes = jnp.array([len(table) for table in tables])
    ends = jnp.cumsum(sizes * per_rule)
    kind = (choice >= ends).sum()
    row, split = jnp.divmod(choice - (ends - sizes * per_rule)[kind], per_rule[kind])
    word, pair, rename, clause = (table[row] for table in tables)
    nothing, middle, joint = (0, 0, 0), start + split + 1, end - split - 1
    parts = jnp.array(
        [
            [nothing, (word[1], start + (word[3] == BEFORE), end - (word[3] == AFTER))],
            [(pair[1], start, middle), (pair[2], middle, end)],
            [nothing, (rename[1], start, end)],
            [(grammar.symbols + clause[1], 0, joint), (clause[2], joint, end)],
        ]
    )[kind]
    return (jnp.cumsum(sizes) - sizes)[kind] + row, (parts[0], parts[1])
