import math
from collections import Counter

import pytest

from jaxvqa import InputError, load_world
from jaxvqa.symbolic.analysis import compounds
from jaxvqa.symbolic.analysis.patterns import parse_pattern
from jaxvqa.symbolic.programs import to_nodes

REMOVE = "scene filter_color[red] filter_size[small] filter_shape[sphere] subtraction_set"
SAME = "scene filter_color[red] unique same_size filter_shape[cube]"
HOPS = to_nodes(f"{REMOVE} filter_shape[cube] add_objects[2] count".split())
EITHER = to_nodes(f"{SAME} scene filter_color[blue] unique relate[left] union count".split())


@pytest.mark.parametrize(
    ("pattern", "hops", "either"),
    [
        ("Red Balls", True, False),
        ("red cube", False, False),  # both values occur, in different descriptions
        ("cube > red", True, True),
        ("red > cube", False, False),
        ("red > red", False, False),
        ("hop > hop", True, False),
        ("hop > hop > hop", False, False),
        ("add_objects[2] > subtraction_set", True, False),
        ("subtraction_set > add_objects", False, False),
        ("intersect|union > same_*", False, True),
        ("link > link", False, False),  # side by side is not nested
        ("same_size & relate[left]", False, True),
        ("same_size & relate[right]", False, False),
        ("depth >= 2", True, False),
        ("Depth>2", False, False),
        ("length >= 7", True, True),
        ("length > 7", False, False),
        ("length>=7 & union", False, True),
    ],
)
def test_what_a_pattern_matches(pattern, hops, either):
    assert [parse_pattern(pattern).matches(each) for each in (HOPS, EITHER)] == [hops, either]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("unoin > relate", "did you mean 'union'"),
        ("red cbue", "did you mean 'cube'"),
        ("relate >", "nothing on one side"),
        ("depth < 3", "as in 'depth >= 3'"),
        ("relate[up]", "cannot take 'up'"),
        ("red blue", "no object can be"),
        ("relate > " * 300, "at most 2000"),
    ],
)
def test_a_bad_pattern_is_refused(pattern, message):
    with pytest.raises(InputError, match=message):
        parse_pattern(pattern)


def test_compounds_are_descriptions_and_short_chains():
    assert Counter(compounds.compounds(HOPS)) == Counter(
        [
            ("red", "small", "sphere"),
            ("add_objects", "subtraction_set"),
            ("count", "add_objects"),
            ("count", "add_objects", "subtraction_set"),
        ]
    )


def test_divergence_is_one_less_the_chernoff_coefficient():
    train, test = Counter(a=3, b=1), Counter(a=2, c=2)
    assert compounds.divergence(train, test, 0.5) == pytest.approx(1 - math.sqrt(0.75 * 0.5))
    assert compounds.divergence(train, test, 0.1) == pytest.approx(1 - 0.75**0.1 * 0.5**0.9)
    assert compounds.divergence(train, train + train, 0.1) == pytest.approx(0)


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("white shirts", True),
        ("shirt & tennis_racket", True),
        ("racket > blue", True),
        ("white racket", False),
        ("red shirt", False),  # it is the shirt that is not red
        ("filter_name[racket]", False),
        ("converse[next_to] > filter_name[shirt]", True),
        ("converse[next]", False),
        ("depth >= 1", True),
    ],
)
def test_an_open_world_is_matched_by_its_words(pattern, matches):
    world = load_world("gqa")
    shirt = "scene filter_not[red] filter_attr[white] filter_attr[light_blue] filter_name[shirt]"
    tokens = f"{shirt} unique converse[next_to] filter_name[tennis_rackets] exist".split()
    assert parse_pattern(pattern, world).matches(to_nodes(tokens, world)) == matches
