"""The chart against an enumeration of every derivation, on sentences short enough to list them."""

import functools
from collections import Counter, defaultdict

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import chisquare

from jaxvqa.models.parsers.chart import inside
from jaxvqa.models.parsers.chart.derivations import derivations, score_of
from jaxvqa.models.parsers.chart.grammar import grammar_of_program, grammar_of_types, pack, unpack
from jaxvqa.models.parsers.chart.labels import Labels
from jaxvqa.models.parsers.chart.trees import TreeReader
from jaxvqa.models.parsers.chart.viterbi import Viterbi
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.equivalence import Meanings
from jaxvqa.symbolic.trees import program_of_trees

TOKENS = ("scene", "filter_color[red]", "filter_shape[cube]", "unique", "relate[left]", "union")
TOKENS += ("count", "less_than", "subtraction_set")
LABELS = Labels(TOKENS)
GRAMMAR = grammar_of_types(LABELS)
ON_DEVICE = inside.Grammar(*map(jnp.asarray, GRAMMAR[:4]), *GRAMMAR[4:])
WORDS, PADDED = 4, 6


def random_scores(spread=1.0, words=WORDS):
    scores = spread * np.random.default_rng(0).normal(size=(LABELS.ends(LABELS.kinds)[0], PADDED))
    scores[:, words:] = inside.IMPOSSIBLE
    return scores.astype(np.float32)


def enumerated(scores, words=WORDS, widest=PADDED):
    """Each derivation's steps, with its score."""
    tables = [table.tolist() for table in GRAMMAR[:4]]
    offsets = np.cumsum([0, *map(len, tables)]).tolist()

    @functools.cache
    def spanning(symbol, i, j):
        if i == j or j - i > widest:
            return {(): 0.0} if i == j and symbol == inside.EMPTY else {}
        found = {}
        for rule, (parent, child, label, side) in enumerate(tables[0]):
            word, rest = (i, (i + 1, j)) if side == inside.BEFORE else (j - 1, (i, j - 1))
            for steps, score in spanning(child, *rest).items() if parent == symbol else ():
                found[(rule, i, j), *steps] = score + float(scores[label, word])
        for rule, (parent, left, right, first, last) in enumerate(tables[1], offsets[1]):
            ends = float(scores[first, i] + scores[last, j - 1])
            for k in range(i + 1, j) if parent == symbol else ():
                found |= joined((rule, i, j), spanning(left, i, k), spanning(right, k, j), ends)
        for rule, (parent, child) in enumerate(tables[2], offsets[2]):
            if parent == symbol:
                found |= joined((rule, i, j), {(): 0.0}, spanning(child, i, j))
        return found

    def joined(step, lefts, rights, extra=0.0):
        return {(step, *b, *a): x + y + extra for a, x in lefts.items() for b, y in rights.items()}

    @functools.cache
    def prefix(state, j):
        found = {(): 0.0} if (state, j) == (inside.START, 0) else {}
        for rule, (reached, earlier, symbol) in enumerate(tables[3], offsets[3]):
            for k in range(j) if reached == state else ():
                found |= joined((rule, 0, j), prefix(earlier, k), spanning(symbol, k, j))
        return found

    return prefix(inside.FINISH, words)


@functools.partial(jax.jit, static_argnames="span")
def total(scores, words=WORDS, span=PADDED):
    return inside.inside(ON_DEVICE, scores, inside.SUM, span).prefixes[words, inside.FINISH]


@jax.jit(static_argnames=("count", "words"))
def derive(scores, count, key, words):
    whole = inside.inside(ON_DEVICE, scores, inside.MAX if key is None else inside.SUM)
    steps = derivations(ON_DEVICE, scores, whole, words, count, key)
    return jnp.stack(steps, axis=-1), score_of(ON_DEVICE, scores, steps)


def read_off(scores, count, key=None, words=WORDS):
    rows, scored = derive(scores, count, key, words)
    return [tuple(tuple(s) for s in row if s[0] >= 0) for row in rows.tolist()], scored.tolist()


@pytest.mark.parametrize(("spread", "words", "span"), [(1, 4, 6), (8, 4, 6), (1, 1, 6), (1, 4, 2)])
def test_the_sum(spread, words, span):
    scores = random_scores(spread, words)
    expected = logsumexp(list(enumerated(scores, words, span).values()))
    assert total(scores, words, span) == pytest.approx(expected, abs=1e-4)


def test_no_score_is_too_large_or_too_small():
    scores = random_scores()
    for shift in (-500, 500):  # each word has one label, so this adds alike to every derivation
        shifted = scores.copy()
        shifted[: LABELS.ends(0)[0]] += shift
        assert total(shifted) - WORDS * shift == pytest.approx(float(total(scores)), abs=1e-2)


def test_the_gradient_is_how_often_each_word_has_each_label():
    scores = random_scores()
    every = enumerated(scores)
    expected, norm = np.zeros((LABELS.ends(0)[0], PADDED)), logsumexp(list(every.values()))
    for steps, score in every.items():
        for rule, i, j in steps:
            if rule < len(GRAMMAR.words):
                _, _, label, side = GRAMMAR.words[rule]
                expected[label, i if side == inside.BEFORE else j - 1] += np.exp(score - norm)
    np.testing.assert_allclose(jax.grad(total)(scores)[: len(expected)], expected, atol=1e-5)


def test_the_best_on_the_device():
    every = enumerated(scores := random_scores())
    (found,), (score,) = read_off(scores, 1)
    assert every[found] == pytest.approx(score, abs=1e-4) == max(every.values())


@pytest.mark.parametrize(("words", "span"), [(4, 4), (1, 1), (4, 2)])
def test_the_search_lists_every_derivation_from_the_best_down(words, span):
    scores, viterbi = random_scores(words=words), Viterbi(GRAMMAR)
    every = enumerated(scores, words, span)
    batch = np.stack([-scores, scores], axis=-1)[:, :words]
    found = list(viterbi.derivations(viterbi.fill(batch, span)[1], None, reach=100))
    assert sorted(tuple(each.steps) for each in found) == sorted(every)
    expected = pytest.approx(sorted(every.values(), reverse=True), abs=1e-4)
    assert [every[tuple(each.steps)] for each in found] == expected
    assert [max(every.values()) - each.regret for each in found] == expected


@pytest.mark.slow
def test_samples_come_as_often_as_they_should():
    scores, count = random_scores(2.0), 40_000
    every = enumerated(scores)
    drawn = Counter(s for k in range(10) for s in read_off(scores, 4000, jax.random.key(k))[0])
    assert drawn.keys() <= every.keys()
    common = sorted(every, key=every.get)[-20:]
    expected = count * np.exp([every[s] for s in common] - logsumexp(list(every.values())))
    seen = [drawn[steps] for steps in common]
    assert chisquare([*seen, count - sum(seen)], [*expected, count - sum(expected)]).pvalue > 0.01


def test_a_programs_grammar_holds_exactly_its_derivations():
    scores, reader, meanings = random_scores(), TreeReader(LABELS, GRAMMAR), Meanings(LABELS.world)
    by_meaning, spelling = defaultdict(list), {}
    for steps, score in enumerated(scores).items():
        program = program_of_trees(reader(steps), LABELS.world)
        programs.check(programs.to_nodes(program))
        spelling[meanings.of_program(program)] = program
        by_meaning[meanings.of_program(program)].append(score)
    said = {" ".join(program) for program in spelling.values()}
    assert "scene filter_color[red] filter_shape[cube] subtraction_set count" in said
    assert "scene filter_color[red] count scene filter_shape[cube] count less_than" in said
    assert "scene filter_color[red] unique relate[left] filter_shape[cube] count" in said

    packed = [pack(grammar_of_program(LABELS, program)) for program in spelling.values()]
    rows = max(map(len, packed))
    own = jax.vmap(lambda one: inside.inside(unpack(one), jnp.asarray(scores), inside.SUM).prefixes)
    found = jax.jit(own)(np.stack([np.pad(p, ((0, rows - len(p)), (0, 0))) for p in packed]))
    expected = [logsumexp(by_meaning[meaning]) for meaning in spelling]
    np.testing.assert_allclose(found[:, WORDS, inside.FINISH], expected, atol=1e-4)
