import random

import hypothesis
import pytest
from hypothesis import strategies as st

from data_pipelines.scene_sampler import SceneSampler
from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.errors import MalformedProgram, ProgramError
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.programs import Node
from tests import oracle

OPERATORS = operators_of(CLEVR)


def random_program(rng, operators):
    """Well typed, with shared nodes, dead nodes and hops on any earlier set."""
    nodes, types = [Node("scene")], ["set"]
    while len(nodes) < 10 or types[-1] in ("set", "object"):
        name = rng.choice(operators)
        operator = OPERATORS[name]
        choices = [[i for i, t in enumerate(types) if t == wanted] for wanted in operator.inputs]
        if all(choices):
            values = [v for v in sorted(operator.values) if not v.isdigit() or int(v) < 3]
            inputs = tuple(rng.choice(places[-3:]) for places in choices)
            nodes.append(Node(name, inputs, tuple(rng.sample(values, min(1, len(values))))))
            types.append(operator.output)
    return tuple(nodes)


@hypothesis.settings(max_examples=400)
@hypothesis.given(st.integers(0, 10**9))
def test_the_two_forms_agree(seed):
    mutating = [name for name, operator in OPERATORS.items() if operator.mutates]
    program = random_program(random.Random(seed), [*OPERATORS, *mutating * 3])
    scene = SceneSampler().sample(seed)
    flat = programs.to_flat(program)
    assert executor.try_execute(flat, scene) == executor.try_execute(program, scene)
    assert programs.to_flat(programs.to_nodes(flat)) == flat


@hypothesis.settings(max_examples=300)
@hypothesis.given(st.integers(0, 10**9))
def test_random_programs_agree_with_the_oracle(seed):
    # In these three, the oracle's plain lists say nothing of which state of the scene is meant.
    names = [name for name in OPERATORS if not name.endswith("_objects")]
    names = [name for name in names if not name.startswith(("relate", "same"))]
    names = [name for name in names if not OPERATORS[name].everyday]  # see test_everyday.py
    program, scene = random_program(random.Random(seed), names), SceneSampler().sample(seed)
    try:
        expected = oracle.answer(program, scene, None)
    except oracle.NoAnswer:
        expected = None
    assert executor.try_execute(program, scene) == expected


@hypothesis.given(st.lists(st.sampled_from([*OPERATORS, "hold", "original", "choose[1]", "[", ""])))
def test_any_tokens_give_an_answer_or_a_typed_error(tokens):
    try:
        assert isinstance(executor.execute(tokens, SceneSampler().sample(0)), int | str)
    except ProgramError as error:
        assert str(error)


def test_the_flat_form_grows_linearly():
    flat = ("scene", *("filter_color[red]", "subtraction_set") * 2000, "count")
    assert programs.to_flat(programs.to_nodes(flat)) == flat


def test_a_cycle_is_named():
    with pytest.raises(MalformedProgram, match="cyclic"):
        programs.check((Node("scene"), Node("union", (0, 2)), Node("union", (0, 1))))


def test_a_program_that_would_explode_is_refused():
    nodes = [Node("scene"), *(Node("union", (i, i)) for i in range(60)), Node("count", (60,))]
    with pytest.raises(MalformedProgram, match="exceeds"):
        programs.to_flat(tuple(nodes))
