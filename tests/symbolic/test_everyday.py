import random

import pytest

from data_pipelines.scene_sampler import SceneSampler
from jaxvqa.models.parsers.chart.relaxation import relax
from jaxvqa.symbolic import errors, executor, programs
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.scenes import DIRECTIONS, RADIUS, Scene, SceneObject
from tests import everyday_oracle
from tests.oracle import VALUES
from tests.symbolic.test_logic import OPERATORS


def placed(kind, right, behind):
    (rx, ry, _), (bx, by, _) = DIRECTIONS["right"], DIRECTIONS["behind"]
    size = kind.split()[0]
    return SceneObject(
        *kind.split(), (right * rx + behind * bx, right * ry + behind * by, RADIUS[size])
    )


#      blue
#      red-cube  green    gray
#  red-ball
SCENE = Scene(
    (
        placed("small red rubber sphere", -3, -2),
        placed("large red metal cube", -1, 0),
        placed("small blue rubber cube", -0.7, 1.6),
        placed("small green rubber cube", 1, 0),
        placed("large gray rubber cylinder", 3.5, 0),
    )
)
SHORT = {value: f"filter_{name}[{value}]" for name, values in VALUES.items() for value in values}


def nodes(program):
    return programs.to_nodes([SHORT.get(word, word) for word in program.split()])


CASES = {
    "scene filter_not[metal] cube count": 2,
    "scene red cube others count": 4,
    "scene extreme[left] unique query_shape": "sphere",
    "scene extreme[left] cube unique query_size": "large",
    "scene cube extreme[right] nth[2] unique query_color": "blue",
    "scene extreme[large] top[2] every query_size": "large",
    "scene extreme[alone] unique query_color": "red",
    "scene green unique nearest_to cylinder unique query_color": "gray",
    "scene green unique next_to unique query_color": "red",
    "scene gray unique farthest_from unique query_shape": "sphere",
    "scene metal scene gray union between unique query_color": "green",
    "scene hidden unique query_color": "blue",
    "scene blue unique hiding unique query_color": "red",
    "scene cube every relate[right] count": 1,
    "scene cube some relate[right] count": 3,
    "scene by[shape] commonest name": "cube",
    "scene by[color] occurring[2] name": "red",
    "scene cube odd unique query_color": "red",
    "scene by[color] paired count": 2,
    "scene by[color] distinct": 4,
    "scene red by[shape] missing": "cylinder",
    "scene blue unique matching by[size] by[shape] unique query_color": "green",
    "scene cube by[color] alike": "no",
    "scene small every scene rubber belongs": "yes",
    "scene gray unique scene cylinder only": "yes",
    "scene cube scene red more_of": "cube",
    "scene sphere scene cylinder more_of": "neither",
    "scene metal scene rubber scene cube more_among": "rubber",
    "scene gray unique scene metal scene rubber which_of": "rubber",
    "scene cube more_than[2]": "yes",
    "scene sphere count scene cube count difference": 2,
    "scene cube keep red count": 1,
    "scene cube paint[red] red count": 4,
    "scene cube paint[red] red subtraction_set removed count": 4,
    "scene blue cube add_objects[2] cube paint[red] red count": 6,
    "scene blue cube add_objects[2] cube keep count": 5,
    "scene cube add_objects[2] sphere pick query_color": "red",
    "scene cube add_objects[2] metal paint[red] red count": errors.AmbiguousProgram,
    "scene cube add_objects[2] extreme[left] count": errors.AmbiguousProgram,
    "scene cube unique query_color": errors.InapplicableProgram,
    "scene sphere unique relate[right] unique query_color": errors.InapplicableProgram,
    "scene sphere unique relate[right] pick query_material": "metal",
    "scene green unique converse[left] unique query_color": "gray",
    "scene sphere scene cylinder options extreme[large] option": "cylinder",
    "scene sphere scene red cube options extreme[large] option": "cube",
    "scene green scene blue options cube extreme[left] option": "blue",
    "scene sphere option": errors.InapplicableProgram,
    "no_question": errors.InapplicableProgram,
}


@pytest.mark.parametrize(("program", "expected"), CASES.items())
def test_named_cases(program, expected):
    if isinstance(expected, type):
        with pytest.raises(expected):
            executor.execute(nodes(program), SCENE)
    else:
        assert executor.execute(nodes(program), SCENE) == expected


def random_program(rng):
    def one(*options):
        return rng.choice(options)

    def filters(most=1):
        return " ".join(rng.choices(list(SHORT), k=rng.randint(0, most)))

    def by():
        return f"by[{one(*VALUES)}]"

    def part():
        way = one(*operators_of(CLEVR)["extreme"].values)
        ordered = f"extreme[{way}] {one('', '', 'nth[2]', 'top[2]')}"
        rule = one("paired", "odd", "commonest", "rarest", "occurring[2]", "one_each")
        compared = f"{one('', by(), by())} {rule}"
        side = f"on_side[{one(*DIRECTIONS)}]"
        return one(ordered, compared, side, f"filter_not[{one(*SHORT)}]", "", "")

    def things(depth=1, picked=False):
        base, extra = "scene", "" if picked else one(*[""] * 12, "hidden", "adjacent", "foreign")
        if depth and rng.random() < 0.6:
            link = one(*everyday_oracle.LINKS).replace("relate", f"relate[{one(*DIRECTIONS)}]")
            base = one(
                *[f"{thing(0)} {link} {by() if link.endswith('ing') else ''}"] * 4,
                f"{things(0)} {one('others', 'between')}",
                f"{things(0)} {things(0)} {one('union', 'union' if picked else 'intersect')}",
            )
        # These keep an order of their own, which the oracle does not work out.
        parts = [filters(), extra] if extra else [filters(), part()]
        if "intersect" in base or "between" in base or "relate" in base:
            parts = [filters(), extra]
        return " ".join([base, *rng.sample(parts, 2)])

    def thing(depth=1):
        word = one("unique", "pick", "pick", "every", "some")
        return f"{things(depth, picked=word == 'pick')} {word}"

    rivals = " ".join(f"scene {value}" for value in rng.sample(one(*VALUES.values()), 2))
    question = one(
        f"{things()} {one('count', 'count', 'even_count', 'odd_count', 'exist')}",
        f"{things()} {one('exactly', 'at_least', 'at_most', 'more_than', 'fewer_than')}[2]",
        f"{things(0)} {by()} {one('distinct', 'pairs', 'alike', 'unlike')}",
        f"scene {filters()} {by()} {one('name', 'missing', 'rarest name')}",
        f"{thing()} query_{one(*VALUES)}",
        f"{thing(0)} {things()} {one('belongs', 'only')}",
        f"{things(0)} {things(0)} {one('mostly', 'half')}",
        f"{rivals} {one('more_of', 'fewer_of')}",
        f"{rivals} {things(0)} {one('more', 'greater', 'less', 'equal')}_among",
        f"{thing(0)} {rivals} which_of",
        one(
            f"{things(0)} exist {things(0)} exist both", f"{things(0)} count scene count difference"
        ),
        one(f"scene removed {filters()} count", "no_question"),
    )
    if question == "no_question" or rng.random() < 0.7:
        return nodes(question)
    change = one("subtraction_set", "keep", f"paint[{one(*SHORT)}]")
    change = "subtraction_set" if "removed" in question else change
    return nodes(f"{things(0)} {change} {question.removeprefix('scene')}")


def test_the_executor_agrees_with_the_oracle_on_every_everyday_operator():
    rng, used, answered = random.Random(0), set(), 0
    for index in range(2500):
        program, scene = random_program(rng), SceneSampler().sample(index)
        answer = executor.try_execute(program, scene)
        assert answer == everyday_oracle.answer(program, scene), programs.to_flat(program)
        if answer is not None:
            answered += 1
            used |= {node.operator for node in program}
            assert executor.trace(program, scene).answer == answer
    assert answered > 1500
    everyday = {name for name, row in operators_of(CLEVR).items() if row.everyday}
    assert everyday - used - OPERATORS == {"no_question", "converse", "options", "option"}


@pytest.mark.parametrize(
    ("program", "descriptions"),
    [
        ("scene red scene cube union subtraction_set count", ["remove all red objects and cubes"]),
        ("scene cube extreme[large] top[1] subtraction_set count", ["remove the largest cube"]),
        ("scene subtraction_set count", ["remove all objects"]),
        ("scene filter_not[metal] cube keep count", ["keep only the cubes not metal"]),
        ("scene cube paint[red] count", ["give all cubes the color red"]),
        (
            "scene sphere unique relate[right] small subtraction_set cube count",
            ["the sphere", "remove all small objects right of the sphere", "cubes"],
        ),
    ],
)
def test_a_trace_words_each_step(program, descriptions):
    steps = executor.trace(nodes(program), SCENE).steps
    assert [step.description for step in steps] == descriptions


def test_a_trace_says_what_was_repainted():
    (hop,) = executor.trace(nodes("scene cube paint[red] count"), SCENE).hops
    assert hop.repainted == ((2, "small red rubber cube"), (3, "small red rubber cube"))
    assert hop.changed
    assert SCENE.objects[2].color == "blue"


@pytest.mark.parametrize(
    ("program", "loosened", "unmatched"),
    [
        ("scene gray unique query_shape", "scene gray unique query_shape", ()),
        ("scene cube unique query_size", "scene cube pick query_size", ()),
        (
            "scene metal blue unique query_size",
            "scene blue pick query_size",
            ("blue metal objects",),
        ),
    ],
)
def test_a_program_is_loosened_only_as_far_as_it_must_be(program, loosened, unmatched):
    answer = executor.execute(nodes(loosened), SCENE)
    assert relax(nodes(program), SCENE) == (nodes(loosened), answer, unmatched)


def test_a_colour_that_people_mistake_is_tried_before_it_is_left_out():
    scene = SCENE.repainted({2}, "cyan")
    assert relax(nodes("scene blue cube unique query_color"), scene).answer == "cyan"
