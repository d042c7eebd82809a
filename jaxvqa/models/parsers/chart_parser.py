"""The chart parser: a small network scores each word, and a chart sums over all the trees."""

import enum
import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxvqa.data.vocabulary import PADDING, UNKNOWN
from jaxvqa.errors import InputError
from jaxvqa.models.parsers import chart
from jaxvqa.models.parsers.chart import FINISH, IMPOSSIBLE, MAX, MAX_SPAN, SUM, Chart, Grammar
from jaxvqa.models.parsers.chart_grammar import grammar_of_program, grammar_of_types, pack, unpack
from jaxvqa.models.parsers.chart_labels import Gap, Labels, Stance, coercions
from jaxvqa.models.parsers.chart_trees import TreeReader
from jaxvqa.models.parsers.derivations import Steps, derivations, score_of
from jaxvqa.models.parsers.network import Actions, Words
from jaxvqa.symbolic.meanings import operator_of
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.trees import Tree, program_of_trees

_BACKWARD_COST = 1.0  # where the data cannot tell, an operator stands before its argument
_SKIP_BIAS = 3.0  # at first most words anchor nothing
# Adam moves every weight alike, so these make a word's own scores learn faster than its context's.
_LEXICON_GAIN, _CONTEXT_GAIN = 10.0, 0.3
_BOUND = 8.0  # on each score, which keeps a chart's weights within the range of a float
_BATCH_AXES: Any = Chart._make([2, 1, 2])


class Scope(enum.IntEnum):
    """How much of the network scores a question. The first two serve only in training."""

    WORD = 0  # each word's own distribution over what it anchors
    CONTEXT = 1  # the same, given its neighbours
    WHOLE = 2  # with the scores of stances, gaps and ends, and normalised over all derivations


Scopes = Int[Array, " batch"] | Scope


@functools.cache
def _language(tokens: tuple[str, ...]) -> tuple[Labels, Grammar, TreeReader]:
    labels = Labels(tokens)
    grammar = grammar_of_types(labels)
    return labels, grammar, TreeReader(labels, grammar)


def _parts(
    tokens: tuple[str, ...],
) -> tuple[Float[np.ndarray, "parts tokens"], Bool[np.ndarray, " parts"]]:
    """A token's score is its operator's plus its value's, so each is learned once.

    The second result is which parts a word may favour by itself. A word that gives a value leaves
    the operator to its context, or a number that training only added could never be subtracted.
    """
    split = [token.partition("[")[::2] for token in tokens]
    parts = dict.fromkeys(part for both in split for part in both if part)
    with_values = {name for name, value in split if value}
    table = np.array([[part in both for both in split] for part in parts], np.float32)
    return table, np.array([part not in with_values for part in parts])


class ChartParser(nnx.Module):
    """A `ParserNetwork` whose actions are the steps of a derivation."""

    def __init__(
        self,
        vocabulary: int,
        tokens: Sequence[str],
        *,
        width: int,
        layers: int,
        reach: int,
        dropout: float,
        gap_cost: float,
        rngs: nnx.Rngs,
    ) -> None:
        self.tokens, self.gap_cost = tuple(tokens), gap_cost
        outputs = len(_parts(self.tokens)[0]) + self._labels.kinds * (len(Stance) + len(Gap) + 2)
        zeros = nnx.initializers.zeros
        self.lexicon = nnx.Embed(vocabulary, outputs, embedding_init=zeros, rngs=rngs)
        self.words = nnx.Embed(
            vocabulary, width, embedding_init=nnx.initializers.normal(1), rngs=rngs
        )
        self.context = nnx.List(
            [nnx.Conv(width, width, 2 * reach + 1, rngs=rngs) for _ in range(layers)]
        )
        self.norm = nnx.RMSNorm(width, use_scale=False, rngs=rngs)
        self.output = nnx.Linear(width, outputs, use_bias=False, kernel_init=zeros, rngs=rngs)
        self.drop_words = nnx.Dropout(dropout, broadcast_dims=(2,), rngs=rngs)

    @property
    def _labels(self) -> Labels:
        return _language(self.tokens)[0]

    @property
    def _grammar(self) -> Grammar:
        grammar = _language(self.tokens)[1]
        return Grammar._make([*map(jnp.asarray, grammar[:4]), *grammar[4:]])

    def scores(
        self, words: Words, scope: Scopes = Scope.WHOLE
    ) -> Float[Array, "batch labels words"]:
        labels, known = self._labels, words[..., None] > UNKNOWN
        hidden = self.drop_words(self.words(words) * known)
        for layer in self.context:
            hidden += nnx.gelu(layer(hidden)) * (words[..., None] != PADDING)
        parts, lexical = _parts(self.tokens)
        count, scopes = len(parts), jnp.reshape(jnp.asarray(scope), (-1, 1, 1))
        own = _LEXICON_GAIN * self.lexicon(words)
        own *= np.pad(lexical, (0, own.shape[-1] - count), constant_values=True)
        context = jnp.where(scopes >= Scope.CONTEXT, self.output(self.norm(hidden)), 0)
        outputs = _BOUND * jnp.tanh((own + _CONTEXT_GAIN * context) / _BOUND)
        tokens = jnp.where(known, outputs[..., :count] @ parts, IMPOSSIBLE)
        roles = jax.nn.log_softmax(jnp.insert(tokens, 0, _SKIP_BIAS, axis=-1))
        by_kind = jnp.where(scopes == Scope.WHOLE, outputs[..., count:], 0)
        by_kind = by_kind.reshape(*words.shape, labels.kinds, -1)
        stances, gaps, ends = jnp.split(by_kind, [len(Stance), len(Stance) + len(Gap)], axis=-1)
        stances -= np.where(np.array(list(Stance)) >= Stance.SECOND, _BACKWARD_COST, 0)
        gaps -= np.where(np.array(list(Gap)) == Gap.BETWEEN, 0, self.gap_cost)
        kinds = np.array([labels.kind_of[token] for token in self.tokens])
        blocks = (roles[..., 1:, None] + stances[:, :, kinds], roles[..., :1, None] + gaps, ends)
        scores = jnp.concatenate([part.reshape(*words.shape, -1) for part in blocks], axis=-1)
        return jnp.where(words[..., None] == PADDING, IMPOSSIBLE, scores).swapaxes(1, 2)

    def changes(self, words: Words) -> Bool[Array, "batch words"]:
        """The words whose best label anchors a change to the scene."""
        anchors = np.repeat([operator_of(token).mutates for token in self.tokens], len(Stance))
        best = self.scores(words)[:, : self._labels.ends(0)[0]].argmax(axis=1)
        return jnp.asarray(anchors).at[best].get(mode="fill", fill_value=False)

    def decode(
        self, words: Words, key: jax.Array | None = None, samples: int = 1, span: int = MAX_SPAN
    ) -> Actions:
        """Sampled derivations; or without a key the best ones, from the best down."""
        scores, grammar = self.scores(words), self._grammar
        whole = chart.inside(grammar, scores.swapaxes(0, 1), MAX if key is None else SUM, span)

        def one(scores: Array, own: Chart, length: Array, key: Array | None) -> Steps:
            return derivations(grammar, scores, own, length, samples, key)

        keys = None if key is None else jax.random.split(key, len(words))
        steps = jax.vmap(one, (0, _BATCH_AXES, 0, 0))(scores, whole, _lengths(words), keys)
        place = steps.starts * (MAX_SPAN + 1) + jnp.minimum(steps.ends - steps.starts, MAX_SPAN)
        return jnp.where(steps.rules < 0, 0, 1 + steps.rules + self._rule_count * place)

    def log_probs(self, words: Words, actions: Actions) -> Float[Array, "batch samples"]:
        """Of derivations, several of which may give one program."""
        scores = self.scores(words)
        own = jax.vmap(functools.partial(score_of, self._grammar))(scores, self._steps(actions))
        return jnp.where(actions[..., 0] > 0, own - self._log_partition(scores, words)[:, None], 0)

    def target_log_probs(
        self, words: Words, targets: Array, scope: Scopes = Scope.WHOLE
    ) -> Float[Array, " batch"]:
        """Of programs, over all their derivations."""
        scores = self.scores(words, scope)
        own = jax.vmap(lambda packed, *rest: _log_total(unpack(packed), *rest))
        partition = jnp.where(scope == Scope.WHOLE, self._log_partition(scores, words), 0.0)
        return own(targets, scores, _lengths(words)) - partition

    def program_log_prob(self, words: Words, grammar: Grammar, span: int) -> Float[Array, ""]:
        """As `target_log_probs`, for one question of any length and its program's `grammar`."""
        (scores,), (length,) = self.scores(words), _lengths(words)
        own, whole = (_log_total(each, scores, length, span) for each in (grammar, self._grammar))
        return own - whole

    def grammar_of(self, program: Tokens) -> Grammar:
        return grammar_of_program(self._labels, program)

    def target(self, program: Tokens, words: int) -> np.ndarray:
        grammar = self.grammar_of(program)
        silent = {"scene", *coercions(self.tokens).values()}
        if words < sum(token not in silent for token in program):
            raise InputError("it has fewer words than its program has operators")
        return pack(grammar)

    def program(self, actions: Sequence[int]) -> Tokens:
        return program_of_trees(self.trees(actions))

    def trees(self, actions: Sequence[int]) -> tuple[Tree, ...]:
        """The changes to the scene, and then the question."""
        steps = self._steps(np.trim_zeros(np.asarray(actions)))
        return _language(self.tokens)[2](zip(*(part.tolist() for part in steps), strict=True))

    @property
    def _rule_count(self) -> int:
        return sum(map(len, _language(self.tokens)[1][:4]))

    def _steps(self, actions: Any) -> Steps:
        span, rules = divmod(actions - 1, self._rule_count)
        starts, widths = divmod(span, MAX_SPAN + 1)
        return Steps(rules - (actions == 0) * self._rule_count, starts, starts + widths)

    def _log_partition(self, scores: Array, words: Words) -> Float[Array, " batch"]:
        prefixes = chart.inside(self._grammar, scores.swapaxes(0, 1), SUM).prefixes
        return prefixes[_lengths(words), FINISH, jnp.arange(len(words))]


def _lengths(words: Words) -> Int[Array, " batch"]:
    return (words != PADDING).sum(axis=1)


def _log_total(grammar: Grammar, scores: Array, length: Array, span: int = MAX_SPAN) -> Array:
    return chart.inside(grammar, scores, SUM, span).prefixes[length, FINISH]
