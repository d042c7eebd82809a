import itertools

import jax
import numpy as np
import pytest
from flax import nnx

from jaxvqa.errors import InputError
from jaxvqa.models.parsers.role_tagger import automaton, rule
from jaxvqa.models.parsers.role_tagger.network import RoleTagger
from jaxvqa.models.parsers.role_tagger.rule import Instruction

RED, CUBE = "filter_color[red]", "filter_shape[cube]"

ROLES = (automaton.END_ROLE, rule.NOTHING, *rule.OPERATIONS, RED, CUBE, "2")
PROGRAMS = {
    "one removal": [Instruction("take", (RED, CUBE)), Instruction("count")],
    "two removals": [
        Instruction("take", (RED,)),
        Instruction("take", (CUBE,)),
        Instruction("count"),
    ],
    "a counted kind": [Instruction("add", ("2",)), Instruction("count", (CUBE,))],
    "no change": [Instruction("count")],
    "excess": [Instruction("excess", (RED, "2"))],
}


@pytest.fixture(scope="module")
def every_reading():
    sequences = list(itertools.product(range(1, len(ROLES)), repeat=5))
    read = [rule.program_of(rule.read_steps(ROLES[r] for r in roles)) for roles in sequences]
    return np.array(sequences), read


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_automaton_sums_what_enumeration_sums(name, every_reading):
    sequences, read = every_reading
    probs = np.random.default_rng(0).dirichlet(np.ones(len(ROLES) - 1), 5)
    probs = np.pad(probs, ((0, 0), (1, 0)), constant_values=1e-30)
    program = rule.program_of(PROGRAMS[name])
    matching = sequences[[found == program for found in read]]
    expected = probs[np.arange(5), matching].prod(axis=1).sum()
    padding = np.where(np.arange(len(ROLES)) == 0, 0.0, automaton.IMPOSSIBLE)
    edges = automaton.automaton(rule.steps_of(program), ROLES)
    total = jax.jit(automaton.total_log_prob)(np.vstack([np.log(probs), padding, padding]), edges)
    assert np.exp(total) == pytest.approx(expected, rel=1e-4)


def test_samples_follow_the_probabilities():
    network = RoleTagger(4, 1, nnx.Rngs(0))
    network.words.embedding[...] *= 15
    words = np.array([[2, 1, 3, 0]])
    actions = np.asarray(network.decode(words, jax.random.key(0), 20_000))[0]
    shares = [np.bincount(column, minlength=len(network.roles)) / 20_000 for column in actions.T]
    np.testing.assert_allclose(shares, np.exp(network.role_log_probs(words)[0]), atol=0.012)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("scene unique query_color", "cannot express"),
        ("scene filter_color[red] count scene count addition", "cannot express"),
        ("scene add_objects[11] count", "max_number"),
    ],
)
def test_a_program_beyond_the_rule_is_refused(program, message):
    with pytest.raises(InputError, match=message):
        RoleTagger(4, 10, nnx.Rngs(0)).target(tuple(program.split()), 20)
