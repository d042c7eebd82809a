import itertools
import random

import hypothesis
import pytest
from hypothesis import strategies as st

import jaxvqa
from jaxvqa.symbolic.operators.kinds import ANY, NONE, space_of
from tests.awkward_world import LARGE

WORLD = jaxvqa.World(
    {"a": ["p", "q"], "b": ["r", "s", "t"], "c": ["u"]}, categories={"k": ["r", "s"]}
)
SPACE = space_of(WORLD)
EVERY = set(itertools.product(*([*values, ""] for values in WORLD.attributes.values())))


def drawn(rng, depth):
    """The same set as `Kinds` and as a plain set."""
    if not depth:
        term = rng.choice("pqrstuk")
        having = {kind for kind in EVERY if set(kind) & set("rs" if term == "k" else term)}
        return rng.choice([(SPACE.having[term], having)] * 6 + [(ANY, EVERY), (NONE, set())])
    operation = rng.choice(["__and__", "__or__", "__sub__"])
    pairs = zip(drawn(rng, depth - 1), drawn(rng, rng.randrange(depth)), strict=True)
    return tuple(getattr(first, operation)(second) for first, second in pairs)


@hypothesis.settings(max_examples=300)
@hypothesis.given(st.integers(0, 10**9))
def test_boxes_agree_with_plain_sets(seed):
    rng = random.Random(seed)
    (kinds, plain), (other, other_plain) = drawn(rng, 3), drawn(rng, 2)
    assert {kind for kind in EVERY if kinds & SPACE.of([kind])} == plain
    assert (kinds <= other, kinds == other) == (plain <= other_plain, plain == other_plain)


def test_open_changes_that_fall_into_too_many_cases_are_refused():
    rng, world = random.Random(0), jaxvqa.World(**LARGE)
    hops = [
        " ".join(f"filter_{a}[{rng.choice(world.attributes[a])}]" for a in rng.sample("bcdefgh", 3))
        for _ in range(200)
    ]
    program = f"scene filter_a[a0x] add_objects[2] {' subtraction_set '.join(hops)} subtraction_set"
    with pytest.raises(jaxvqa.ProgramError, match="over 4096 cases"):
        jaxvqa.execute(f"{program} count", jaxvqa.Scene((), world=world))
