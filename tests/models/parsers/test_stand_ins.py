"""The shipped parser on words and numbers that it never saw."""

import pytest

import data_pipelines
import jaxvqa
from benchmarks.everyday import in_cipher
from jaxvqa.symbolic.equivalence import equivalent

KITCHEN = jaxvqa.World(
    {
        "age": ["new", "old"],
        "pattern": ["striped", "dotted", "plain"],
        "glaze": ["glossy", "rough"],
        "color": ["white", "black", "orange"],
        "kind": ["mug", "tea pot", "dish", "orange"],
    },
    relations=["on top of", "behind"],
)
PROGRAMS = {
    "How many striped mugs are there?": "scene filter_pattern[striped] filter_kind[mug] count",
    "Is there an old dotted rough white tea pot?": "scene filter_age[old] filter_pattern[dotted] "
    "filter_glaze[rough] filter_color[white] filter_kind[tea_pot] exist",
    "What pattern is the orange orange?": "scene filter_color[orange] filter_kind[orange] unique "
    "query_pattern",
    "How many different patterns are there?": "scene by[pattern] distinct",
    "How many dishes are not glossy?": "scene filter_kind[dish] filter_not[glossy] count",
    "How many things are on top of the mug?": "scene filter_kind[mug] unique "
    "relate[on_top_of] count",
    "How many things is the mug on top of?": "scene filter_kind[mug] unique "
    "converse[on_top_of] count",
    "How many mugs are behind the dish on top of the tea pot?": "scene filter_kind[tea_pot] unique "
    "relate[on_top_of] filter_kind[dish] unique relate[behind] filter_kind[mug] count",
    "Add 45 mugs. How many things are there?": "scene filter_kind[mug] add_objects[45] count",
    "How many red mugs are there?": "scene filter_kind[mug] foreign count",
}


@pytest.fixture(scope="module")
def parser():
    return jaxvqa.Parser.load()


@pytest.mark.parametrize("text", PROGRAMS)
def test_a_value_is_read_by_its_place_in_the_world(parser, text):
    (program,) = parser.parse([text], world=KITCHEN)
    assert equivalent(program, PROGRAMS[text].split(), KITCHEN), program


def test_a_program_of_another_world_has_a_probability(parser):
    text = "Add 45 mugs. How many things are there?"
    right = PROGRAMS[text].split()
    assert parser.probability(text, right, KITCHEN) > 0.9
    assert parser.probability(text, [*right[:3], "exist"], KITCHEN) < 0.01


@pytest.mark.parametrize(
    ("said", "number"),
    {
        "21": 21,
        "999": 999,
        "twenty-one": 21,
        "Sixty four": 64,
        "eighty": 80,
        "a hundred": 100,
        "one hundred and five": 105,
        "three hundred twenty-nine": 329,
    }.items(),
)
def test_any_number_up_to_999(parser, said, number):
    texts = [f"Add {said} cubes. Add 20 balls. Subtract 30 cubes. How many things are there?"]
    adding, comparing = parser.parse([*texts, f"Are there at least {said} cubes?"])
    changes = [token for token in adding if "_objects" in token]
    assert changes == [f"add_objects[{number}]", "add_objects[20]", "subtract_objects[30]"]
    assert comparing[-1] == f"at_least[{number}]"


def test_a_cipher_of_clevr_gets_clevrs_answers(parser):
    config = jaxvqa.load_config("chart:clevr", {"data.test_size": 200})
    split = data_pipelines.define_splits(config.data)["test"]
    examples = list(map(in_cipher, data_pipelines.generate(split, ".")))
    assert not any("cube" in example.question.text for example in examples)
    answers = [each.answer for each in parser.predict(examples, warn=False)]
    assert sum(a == e.question.answer for a, e in zip(answers, examples, strict=True)) >= 196
