"""The operators of logic, arithmetic and change, against the same worked out with Python's sets."""

import random

import pytest

from data_pipelines.scene_sampler import SceneSampler
from jaxvqa.symbolic import errors, executor, programs
from tests.oracle import VALUES

TOKEN = {value: f"filter_{name}[{value}]" for name, values in VALUES.items() for value in values}


def whole(number):
    return int(number) if number == int(number) else None


# A is a shape, B a material and C a size. Their objects are a, b and c, and all objects are s.
MEANINGS = {
    "scene A scene B either_not_both count": lambda a, b, c, s: len(a ^ b),
    "scene A exist scene B C exist either": lambda a, b, c, s: bool(a or b & c),
    "scene A exist negate": lambda a, b, c, s: not a,
    "scene A scene B union nothing_but": lambda a, b, c, s: a | b == s,
    "scene A scene B C includes": lambda a, b, c, s: bool(b & c) and b & c <= a,
    "scene B scene C scene A both_among": lambda a, b, c, s: bool(a & b and a & c),
    "scene A count scene B count unequal_integer": lambda a, b, c, s: len(a) != len(b),
    "scene A count scene B count greater_or_equal": lambda a, b, c, s: len(a) >= len(b),
    "scene A count scene B count less_or_equal": lambda a, b, c, s: len(a) <= len(b),
    "scene B count scene A count more_by[1]": lambda a, b, c, s: len(b) - len(a) == 1,
    "scene B count scene A count times_as_many[2]": lambda a, b, c, s: len(b) == 2 * len(a),
    "scene A count scene B count half_as_many": lambda a, b, c, s: len(a) == len(b) / 2,
    "scene B count scene choose[2] scene choose[4] lies_between": lambda a, b, c, s: 1 < len(b) < 5,
    "scene choose[2] scene choose[4] scene B count count_between": lambda a, b, c, s: (
        1 < len(b) < 5
    ),
    "scene choose[2] scene choose[4] scene B count count_either": lambda a, b, c, s: (
        len(b) in (2, 4)
    ),
    "scene A count scene B count multiplication": lambda a, b, c, s: len(a) * len(b),
    "scene count scene A count division": lambda a, b, c, s: whole(len(s) / len(a)) if a else None,
    "scene A count doubled": lambda a, b, c, s: 2 * len(a),
    "scene B count halved": lambda a, b, c, s: whole(len(b) / 2),
    "scene A subtraction_set initially B count": lambda a, b, c, s: len(b),
    "scene A paint[small] initially C count": lambda a, b, c, s: len(c),
    "scene A leave_alone count": lambda a, b, c, s: len(s),
    "scene A scene B remove_sparing count": lambda a, b, c, s: len(s - (b - a)),
    "scene B remove_all_but[2] count": lambda a, b, c, s: len(s - b) + 2 if len(b) > 1 else None,
    "scene B subtract_half count": lambda a, b, c, s: whole(len(s) - len(b) / 2),
    "scene A scene B add_for_each A count": lambda a, b, c, s: len(a) + len(b),
    "scene A double_up count": lambda a, b, c, s: len(s) + len(a),
    "scene A subtraction_set B subtraction_set A put_back count": lambda a, b, c, s: len(s - b | a),
    "scene C scene A B turn_into A B count": lambda a, b, c, s: len(c | a & b),
}
OPERATORS = {token.partition("[")[0] for program in MEANINGS for token in program.split()}


@pytest.mark.parametrize("program", MEANINGS)
def test_the_meaning(program):
    rng, answers = random.Random(0), set()
    for scene in map(SceneSampler().sample, range(150)):
        values = [rng.choice(VALUES[name]) for name in ("shape", "material", "size")]
        sets = [{i for i, o in enumerate(scene.objects) if value in o.kind} for value in values]
        expected = MEANINGS[program](*sets, set(range(len(scene.objects))))
        expected = {True: "yes", False: "no"}[expected] if isinstance(expected, bool) else expected
        named = dict(zip("ABC", map(TOKEN.get, values), strict=True))
        nodes = programs.to_nodes([named.get(token, token) for token in program.split()])
        assert executor.try_execute(nodes, scene) == expected
        assert expected is None or executor.trace(nodes, scene).answer == expected
        answers.add(expected)
    assert len(answers - {None}) > 1


def test_a_quotient_that_is_no_whole_number_is_no_answer():
    with pytest.raises(errors.InapplicableProgram, match="7 divided by 2 is not a whole number"):
        executor.execute("scene choose[7] halved", SceneSampler().sample(0))
