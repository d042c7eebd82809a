import copy
import random

import pytest

from data_pipelines.scene_sampler import SceneSampler
from jaxvqa.data.files.questions import read_questions
from jaxvqa.data.files.scenes import read_scenes
from jaxvqa.symbolic import errors, executor, programs
from jaxvqa.symbolic.scenes import Scene, SceneObject
from tests import oracle

SCENE = Scene(
    (
        SceneObject("large", "blue", "metal", "cube", (-2.0, -2.0, 0.7)),
        SceneObject("small", "blue", "rubber", "sphere", (0.0, 0.0, 0.35)),
        SceneObject("small", "red", "rubber", "sphere", (2.0, 2.0, 0.35)),
        SceneObject("large", "gray", "rubber", "cylinder", (-2.0, 2.5, 0.7)),
    )
)
BLUE, RED, METAL = "filter_color[blue]", "filter_color[red]", "filter_material[metal]"
CUBE, SPHERE = "filter_shape[cube]", "filter_shape[sphere]"
CASES = {
    "two hops": (f"scene {BLUE} {CUBE} subtraction_set {SPHERE} subtraction_set count", 1),
    "an object goes only once": (f"scene {BLUE} subtraction_set {SPHERE} subtraction_set count", 1),
    "the authors' remove": ("scene remove[blue,sphere] remove[cube] count", 2),
    "added objects count": (f"scene {RED} {CUBE} add_objects[2] {RED} count", 3),
    "added objects can go": (f"scene {RED} add_objects[2] {RED} subtraction_set count", 3),
    "some are subtracted": (f"scene {SPHERE} subtract_objects[1] count", 3),
    "relations": (f"scene {RED} unique relate[left] count", 3),
    "queries": (f"scene {CUBE} unique same_color unique query_shape", "sphere"),
    "comparisons": (f"scene {CUBE} count scene {SPHERE} count less_than", "yes"),
    "unknown material": (
        f"scene {RED} {CUBE} add_objects[2] {METAL} subtraction_set count",
        errors.AmbiguousProgram,
    ),
    "which sphere went": (
        f"scene {SPHERE} subtract_objects[1] {RED} count",
        errors.AmbiguousProgram,
    ),
    "too many": (f"scene {SPHERE} subtract_objects[3] count", errors.InapplicableProgram),
    "not unique": (f"scene {SPHERE} unique query_color", errors.InapplicableProgram),
    "unknown operator": ("scene filter_colour[red] count", errors.MalformedProgram),
    "no input": ("count", errors.MalformedProgram),
    "two answers": ("scene count scene count", errors.MalformedProgram),
    "a colour for a shape": ("scene filter_shape[red] count", errors.IllTypedProgram),
    "no answer": (f"scene {RED}", errors.IllTypedProgram),
}


@pytest.mark.parametrize(("program", "expected"), CASES.values(), ids=CASES)
def test_named_cases(program, expected):
    before = copy.deepcopy(SCENE)
    if isinstance(expected, type):
        with pytest.raises(expected):
            executor.execute(program, SCENE)
    else:
        assert executor.execute(program, SCENE) == expected
    assert before == SCENE


def test_the_trace_gives_the_scene_after_each_hop():
    trace = executor.trace(CASES["two hops"][0], SCENE)
    assert [(hop.description, hop.removed, hop.remaining) for hop in trace.hops] == [
        ("remove all blue cubes", (0,), (1, 2, 3)),
        ("remove all spheres", (1, 2), (3,)),
    ]


def test_an_answer_holds_however_open_facts_are_settled():
    rng = random.Random(0)

    def description():
        chosen = rng.sample(list(oracle.VALUES), rng.randint(0, 2))
        return [f"filter_{a}[{rng.choice(oracle.VALUES[a])}]" for a in chosen]

    outcomes = []
    for index in range(600):
        scene, tokens = SceneSampler().sample(index), ["scene"]
        for _ in range(rng.randint(1, 4)):
            change = ["subtraction_set", "add_objects[2]", "subtract_objects[1]"]
            tokens += [*description(), rng.choice(change)]
        program = programs.to_nodes([*tokens, *description(), "count"])
        outcomes.append(answer := executor.try_execute(program, scene))
        if answer is not None:
            assert {oracle.answer(program, scene, rng) for _ in range(10)} == {answer}
    assert 150 < outcomes.count(None) < 450


def test_real_questions_get_their_stored_answers_in_both_forms(real_data):
    scenes = read_scenes(real_data / "clevr/scenes/CLEVR_val_scenes.json")
    questions = [q for path in real_data.glob("questions/*.json") for q in read_questions(path)]
    ill_typed = 0
    for question in questions:
        scene = scenes[question.image_index]
        try:
            flat = programs.to_flat(question.program)
        except errors.IllTypedProgram:
            ill_typed += 1
            continue
        assert executor.execute(question.program, scene) == question.answer
        assert executor.execute(flat, scene) == question.answer
        assert oracle.answer(question.program, scene, None) == question.answer
    assert (len(questions), ill_typed) == (4024, 1)
