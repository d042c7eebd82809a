"""The chart parser: a small network scores each word, and a chart sums over all the trees."""

import enum
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from jaxvqa.data.vocabulary import PADDING, UNKNOWN
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.chart import inside
from jaxvqa.models.parsers.chart.checker import REACH, Checker
from jaxvqa.models.parsers.chart.derivations import Derivation, derivations, score_of
from jaxvqa.models.parsers.chart.grammar import grammar_of_program, grammar_of_types, pack, unpack
from jaxvqa.models.parsers.chart.inside import (
    FINISH,
    IMPOSSIBLE,
    MAX,
    MAX_SPAN,
    SUM,
    Chart,
    Grammar,
)
from jaxvqa.models.parsers.chart.labels import JOINED, Gap, Labels, Stance
from jaxvqa.models.parsers.chart.token_parts import parts_of
from jaxvqa.models.parsers.chart.trees import TreeReader
from jaxvqa.models.parsers.chart.world_words import WorldWords
from jaxvqa.models.parsers.copying import copies, numbers_and_classes
from jaxvqa.models.parsers.network import Actions, Words
from jaxvqa.nn.lstm import Lstm, both_ways
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.trees import Tree, program_of_trees
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.wordnet import WordClass

_BACKWARD_COST = 1.0  # where the data cannot tell, an operator stands before its argument
_SKIP_BIAS = 3.0  # at first most words anchor nothing
# Adam moves every weight alike, so these make a word's own scores learn faster than its context's.
_LEXICON_GAIN, _CONTEXT_GAIN = 10.0, 0.3
_NAMED_BONUS = 8.0  # for a token whose value the world says that the word names
_MEMORY_GAIN = 2.0  # brings an LSTM's states to about the size of the normalised convolutions'
_BOUND = 8.0  # on each score, which keeps a chart's weights within the range of a float
_BATCH_AXES: Any = Chart._make([2, 1, 2])


class Scope(enum.IntEnum):
    """How much of the network scores a question. The first two serve only in training."""

    WORD = 0  # each word's own distribution over what it anchors
    CONTEXT = 1  # the same, given its neighbours
    WHOLE = 2  # with the scores of stances, gaps and ends, and normalised over all derivations


Scopes = Int[Array, " batch"] | Scope


class WordScores(NamedTuple):
    labels: Float[Any, "*batch words labels"]  # each sort of operator scores as its best does
    tokens: Float[Any, "*batch words tokens"]  # the log-probability that the word anchors each
    skipping: Float[Any, "*batch words"]  # that it anchors nothing, or is not copied, by itself
    blame: Float[Any, "*batch words"]  # the checker's


@functools.cache
def _language(tokens: tuple[str, ...], world: World) -> tuple[Labels, Grammar, TreeReader]:
    labels = Labels(tokens, world)
    grammar = grammar_of_types(labels)
    return labels, grammar, TreeReader(labels, grammar)


def language_of_sorts(labels: Labels) -> tuple[Labels, Grammar, TreeReader]:
    return _language(labels.sorts[0], labels.world)


class ChartNetwork(nnx.Module):
    """A `ParserNetwork` whose actions are the steps of a derivation.

    `memory` is the width of an LSTM in each direction, after the convolutions, and `checker`
    that of a `Checker`, if any. If `everyday`, an unknown word may anchor an operator, on the
    strength of its context. With `names`, the world's vocabulary says which value each word names.
    In an open world, each word comes with its classes, and `dropout` hides all else of some words.
    """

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
        memory: int = 0,
        checker: int = 0,
        everyday: bool = False,
        world: World = CLEVR,
        names: WorldWords | None = None,
    ) -> None:
        self.world, self.names, self.reach = world, names, max(reach, REACH)
        self.tokens, self.gap_cost, self.everyday = tuple(tokens), gap_cost, everyday
        outputs = len(
            parts_of(self.tokens, self.everyday, self.world).of_tokens
        ) + self.labels.kinds * (len(Stance) + len(Gap) + 2)
        zeros = nnx.initializers.zeros
        self.lexicon = nnx.Embed(vocabulary, outputs, embedding_init=zeros, rngs=rngs)
        self.words = nnx.Embed(
            vocabulary, width, embedding_init=nnx.initializers.normal(1), rngs=rngs
        )
        self.context = nnx.List(
            [nnx.Conv(width, width, 2 * reach + 1, rngs=rngs) for _ in range(layers)]
        )
        self.directions = nnx.List([Lstm(width, memory, rngs) for _ in range(2 if memory else 0)])
        seen = width + 2 * memory
        self.norm = nnx.RMSNorm(width, use_scale=False, rngs=rngs)
        self.output = nnx.Linear(seen, outputs, use_bias=False, kernel_init=zeros, rngs=rngs)
        self.drop_words = nnx.Dropout(dropout, broadcast_dims=(2,), rngs=rngs)
        if classes := len(WordClass) if world.is_open else names and names.classes.shape[1]:
            self.class_lexicon = nnx.Param(jnp.zeros((classes, outputs)))
            self.class_words = nnx.Param(jax.random.normal(rngs.params(), (classes, width)))
        self.checker = Checker(vocabulary, checker, rngs) if checker else None

    @property
    def labels(self) -> Labels:
        return _language(self.tokens, self.world)[0]

    @property
    def _grammar(self) -> Grammar:
        return _on_device(_language(self.tokens, self.world)[1])

    @property
    def _in_values(self) -> np.ndarray:
        """The tokens whose word is copied."""
        return np.array([copies(token) or token == JOINED for token in self.tokens])

    def scores(
        self, words: Words, scope: Scopes = Scope.WHOLE
    ) -> Float[Array, "batch labels words"]:
        return self._by_label(self.labels, words, *self._roles(words, scope))

    def _roles(
        self, words: Words, scope: Scopes
    ) -> tuple[Float[Array, "batch words roles"], Float[Array, "batch words kinds places"]]:
        """Each word's log-probability of being skipped or each token, and its scores by kind."""
        known = words[..., None] > (PADDING if self.everyday or self.world.is_open else UNKNOWN)
        words, classes = self._with_classes(words)
        lexical = parts_of(self.tokens, self.everyday, self.world).is_lexical
        count, scopes = len(lexical), jnp.reshape(jnp.asarray(scope), (-1, 1, 1))
        own = _LEXICON_GAIN * self.lexicon(words)
        own *= np.pad(lexical, (0, own.shape[-1] - count), constant_values=True)
        if classes is not None:
            own += _LEXICON_GAIN * classes @ self.class_lexicon[...]
        context = self.output(self._context(words, classes, known))
        context = jnp.where(scopes >= Scope.CONTEXT, context, 0)
        outputs = _BOUND * jnp.tanh((own + _CONTEXT_GAIN * context) / _BOUND)
        tokens = jnp.where(known, self._token_scores(words, outputs[..., :count]), IMPOSSIBLE)
        if self.world.is_open:  # a punctuation mark is no part of a value
            tokens = jnp.where(self._in_values & (classes[..., :1] == 0), IMPOSSIBLE, tokens)
        roles = jax.nn.log_softmax(jnp.insert(tokens, 0, _SKIP_BIAS, axis=-1))
        by_kind = jnp.where(scopes == Scope.WHOLE, outputs[..., count:], 0)
        return roles, by_kind.reshape(*words.shape, self.labels.kinds, -1)

    def _with_classes(self, words: Words) -> tuple[Words, Any]:
        if self.world.is_open:
            return numbers_and_classes(words, self.words.num_embeddings, self.drop_words)
        return words, self.names and jnp.asarray(self.names.classes)[words]

    def _token_scores(self, words: Words, by_part: Array) -> Float[Array, "batch words tokens"]:
        """A word that the world lists can learn not to name its value, but not to name another."""
        parts = parts_of(self.tokens, self.everyday, self.world)
        scores = by_part @ parts.of_tokens
        if not self.names:
            return scores
        named, listed = jnp.asarray(self.names.named)[words], self.names.named.any(axis=0)
        by_operator = jnp.where(parts.is_value, 0, by_part) @ parts.of_tokens
        others = jnp.where(named.any(axis=-1, keepdims=True) & listed, by_operator, scores)
        # However many values there are, together they start as likely as one valueless operator.
        others -= np.where(listed, np.log(listed.sum()), 0).astype(np.float32)
        return jnp.where(named, scores + _NAMED_BONUS, others)

    def _context(self, words: Words, classes: Any, known: Array) -> Float[Array, "batch words _"]:
        hidden, real = self.words(words), words != PADDING
        if self.world.is_open:
            hidden = (hidden + classes @ self.class_words[...] / 2) * known
        else:
            if self.names:
                by_class = classes @ self.class_words[...]
                hidden = jnp.where(classes.any(-1, keepdims=True), by_class, hidden)
            hidden = self.drop_words(hidden * known)
        for layer in self.context:
            hidden += nnx.gelu(layer(hidden)) * real[..., None]
        hidden = self.norm(hidden)
        memories = [_MEMORY_GAIN * states for states in both_ways(self.directions, hidden, real)]
        return jnp.concatenate([hidden, *memories], axis=-1)

    def _by_label(self, labels: Labels, words: Words, roles: Array, by_kind: Array) -> Array:
        stances, gaps, ends = jnp.split(by_kind, [len(Stance), len(Stance) + len(Gap)], axis=-1)
        stances -= np.where(np.array(list(Stance)) >= Stance.SECOND, _BACKWARD_COST, 0)
        gaps -= np.where(np.array(list(Gap)) == Gap.BETWEEN, 0, self.gap_cost)
        kinds = np.array([labels.kind_of[token] for token in labels.tokens])
        blocks = (roles[..., 1:, None] + stances[:, :, kinds], roles[..., :1, None] + gaps, ends)
        scores = jnp.concatenate([part.reshape(*words.shape, -1) for part in blocks], axis=-1)
        return jnp.where(words[..., None] == PADDING, IMPOSSIBLE, scores).swapaxes(1, 2)

    def word_scores(self, words: Words) -> WordScores:
        """A row may hold several questions, with `reach` words of padding between them."""
        roles, by_kind = self._roles(words, Scope.WHOLE)
        sorts = language_of_sorts(self.labels)[0]
        members = np.array(self.labels.sorts[1])
        best = jax.ops.segment_max(roles[..., 1:].T, members, len(sorts.tokens)).T
        labels = self._by_label(sorts, words, jnp.dstack([roles[..., :1], best]), by_kind)
        alone = self._roles(words, Scope.WORD)[0]
        skipping = alone[..., 0]
        if self.world.is_open:
            skipping = jax.nn.logsumexp(alone, axis=-1, where=np.insert(~self._in_values, 0, True))
        blame = self.checker(words) if self.checker else jnp.full(words.shape, IMPOSSIBLE)
        return WordScores(labels.swapaxes(1, 2), roles[..., 1:], skipping, blame)

    def decode(self, words: Words, key: jax.Array | None = None, samples: int = 1) -> Actions:
        """Sampled derivations; or without a key the best."""
        grammar, scores = self._grammar, self.scores(words)
        whole = inside.inside(grammar, scores.swapaxes(0, 1), MAX if key is None else SUM)

        def one(scores: Array, own: Chart, length: Array, key: Array | None) -> Derivation:
            return derivations(grammar, scores, own, length, samples, key)

        keys = None if key is None else jax.random.split(key, len(words))
        steps = jax.vmap(one, (0, _BATCH_AXES, 0, 0))(scores, whole, _lengths(words), keys)
        return self._actions(steps)

    def _actions(self, steps: Derivation) -> Actions:
        place = steps.starts * (MAX_SPAN + 1) + jnp.minimum(steps.ends - steps.starts, MAX_SPAN)
        return jnp.where(steps.rules < 0, 0, 1 + steps.rules + self._rule_count * place)

    def log_probs(self, words: Words, actions: Actions) -> Float[Array, "batch samples"]:
        """Of derivations, several of which may give one program."""
        roles = self._roles(words, Scope.WHOLE)
        scores, steps = self._by_label(self.labels, words, *roles), self._steps(actions)
        own = jax.vmap(functools.partial(score_of, self._grammar))(scores, steps)
        return jnp.where(actions[..., 0] > 0, own - self._log_partition(words, *roles)[:, None], 0)

    def target_log_probs(
        self, words: Words, targets: Array, scope: Scopes = Scope.WHOLE
    ) -> Float[Array, " batch"]:
        """Of programs, over all their derivations."""
        roles = self._roles(words, scope)
        scores = self._by_label(self.labels, words, *roles)
        own = jax.vmap(lambda packed, *rest: self._log_total(unpack(packed), *rest))
        partition = jnp.where(scope == Scope.WHOLE, self._log_partition(words, *roles), 0.0)
        return own(targets, scores, _lengths(words)) - partition

    def program_log_prob(self, words: Words, grammar: Grammar, span: int) -> Float[Array, ""]:
        """As `target_log_probs`, for one question of any length and its program's `grammar`."""
        roles = self._roles(words, Scope.WHOLE)
        (scores,), (length,) = self._by_label(self.labels, words, *roles), _lengths(words)
        own = self._log_total(grammar, scores, length, span)
        return own - self._log_partition(words, *roles, span)[0]

    def _log_total(
        self, grammar: Grammar, scores: Array, length: Array, span: int = MAX_SPAN
    ) -> Array:
        if self.world.open_operators:
            grammar, scores = _unpinned(grammar, scores)
        return inside.inside(grammar, scores, SUM, span).prefixes[length, FINISH]

    def grammar_of(self, program: Tokens) -> Grammar:
        return grammar_of_program(self.labels, program)

    def target(self, program: Tokens, words: int) -> np.ndarray:
        grammar = self.grammar_of(program)
        silent = {"scene", *self.labels.coercions.values()}
        if words < sum(token not in silent for token in program):
            raise InputError("it has fewer words than its program has operators")
        return pack(grammar)

    def program(self, actions: Sequence[int]) -> Tokens:
        return program_of_trees(self.trees(actions), self.world)

    def trees(self, actions: Sequence[int]) -> tuple[Tree, ...]:
        """The changes to the scene, and then the question."""
        steps = self._steps(np.trim_zeros(np.asarray(actions)))
        read = _language(self.tokens, self.world)[2]
        return read(list(zip(*(part.tolist() for part in steps), strict=True)))

    @property
    def _rule_count(self) -> int:
        return sum(map(len, _language(self.tokens, self.world)[1][:4]))

    def _steps(self, actions: Any) -> Derivation:
        span, rules = divmod(actions - 1, self._rule_count)
        starts, widths = divmod(span, MAX_SPAN + 1)
        return Derivation(rules - (actions == 0) * self._rule_count, starts, starts + widths)

    def _log_partition(
        self, words: Words, roles: Array, by_kind: Array, span: int = MAX_SPAN
    ) -> Float[Array, " batch"]:
        """Operators of one sort are summed first, so the chart is no larger for more of them."""
        labels, grammar, _ = language_of_sorts(self.labels)
        members = np.equal.outer(self.labels.sorts[1], range(len(labels.tokens)))
        summed = inside.safe_log(jnp.exp(roles[..., 1:]) @ members.astype(np.float32))
        scores = self._by_label(labels, words, jnp.dstack([roles[..., :1], summed]), by_kind)
        prefixes = inside.inside(_on_device(grammar), scores.swapaxes(0, 1), SUM, span).prefixes
        return prefixes[_lengths(words), FINISH, jnp.arange(len(words))]


def _on_device(grammar: Grammar) -> Grammar:
    return Grammar._make([*map(jnp.asarray, grammar[:4]), *grammar[4:]])


def _lengths(words: Words) -> Int[Array, " batch"]:
    return (words != PADDING).sum(axis=1)


def _unpinned(grammar: Grammar, scores: Float[Array, "labels words"]) -> tuple[Grammar, Array]:
    """Gives each word rule a row of scores, in which a pinned label fits only its own word."""
    words = jnp.asarray(grammar.words)
    places, labels = jnp.divmod(words[:, 2, None], len(scores))
    fits = (places == 0) | (places == 1 + jnp.arange(scores.shape[1]))
    rows = jnp.where(fits, scores[labels[:, 0]], IMPOSSIBLE)
    renumbered = words.at[:, 2].set(len(scores) + jnp.arange(len(words)))
    return grammar._replace(words=renumbered), jnp.concatenate([scores, rows])
