"""Every family and split, in worlds that are not CLEVR's, against the plain interpreter."""

import dataclasses
import json
import random
import re

import pytest

import data_pipelines
import jaxvqa
from jaxvqa.symbolic.programs import to_flat
from tests import oracle
from tests.awkward_world import DECLARED, LARGE, WORLD

pytestmark = pytest.mark.filterwarnings("ignore:in the world")
WORLDS = {"awkward": (WORLD, DECLARED), "large": (jaxvqa.World(**LARGE), LARGE)}


def examples(config, world, split="train", size=25, **data):
    overrides = {f"data.{key}": value for key, value in (data | {"world": world}).items()}
    splits = data_pipelines.define_splits(jaxvqa.load_config(config, overrides).data)
    return list(data_pipelines.generate(dataclasses.replace(splits[split], size=size), "."))


def check(example, declared):
    question = example.question
    for seed in range(3):
        expected = oracle.answer(question.program, example.scene, random.Random(seed), declared)
        assert question.answer == (2 if expected == "two" else expected)
    assert (
        jaxvqa.execute(to_flat(question.program, example.world), example.scene) == question.answer
    )


@pytest.mark.parametrize("name", WORLDS)
@pytest.mark.parametrize(
    "family",
    ["removal", "question_first", "mixed", "clevr_math", "relational", "clevr", "clevr_varied"],
)
def test_each_family_gives_the_interpreters_answers(family, name):
    world, declared = WORLDS[name]
    made = examples("chart:1hop", world, family=family, hops=(1, 3), size=40)
    for example in made:
        check(example, declared)
    filters = {node.operator for example in made for node in example.question.program}
    assert filters >= {f"filter_{attribute}" for attribute in world.attributes}


@pytest.mark.parametrize("name", WORLDS)
@pytest.mark.parametrize("split", ["no_red_cubes", "isolated", "order", "relational", "nesting"])
def test_the_shipped_splits_hold_something_out(split, name):
    world, declared = WORLDS[name]
    for example in examples(f"chart:{split}", world, "test_held_out", size=6):
        check(example, declared)


def test_a_category_that_is_held_out_takes_its_values_with_it():
    held_out = r"huge [\w -]*(toy|top|ball|block)s"
    train, test = (
        examples("chart:1hop", WORLD, split, 100, held_out=("huge toy",), synonyms=False)
        for split in ("train", "test_held_out")
    )
    assert not any(re.search(held_out, example.question.text) for example in train)
    assert all(re.search(held_out, example.question.text) for example in test)
    assert any("toys" not in example.question.text for example in test)


def test_a_shared_value_is_held_out_of_one_attribute_alone():
    train = [
        e.question.text for e in examples("chart:1hop", WORLD, size=200, held_out=("oranges",))
    ]
    assert not any("oranges" in text for text in train)
    assert any("orange " in text for text in train)
    with pytest.raises(jaxvqa.InputError, match="'color:orange' or 'object:orange'"):
        examples("chart:1hop", WORLD, held_out=("orange",))


@pytest.mark.parametrize("name", WORLDS)
def test_a_palette_is_swapped(name):
    world, _ = WORLDS[name]
    pairs = jaxvqa.load_config("chart:cogent", {"data.world": world}).data.held_out

    def shown(split):
        made = examples("chart:cogent", world, split, 60, depths=(0,), balanced=False)
        return [set(kind) for example in made for kind in example.scene.kinds]

    held = [set(re.fullmatch(r"(.*) (\S+)", pair).groups()) for pair in pairs]
    nouns = {pair.split()[-1] for pair in pairs}
    assert not any(pair <= kind for pair in held for kind in shown("train"))
    tested = [kind for kind in shown("test_held_out") if kind & nouns]
    assert tested
    assert all(any(pair <= kind for pair in held) for kind in tested)


def test_the_everyday_family_speaks_of_the_world_and_not_of_clevr():
    made = examples("chart:everyday", WORLD, "test", 300)
    for example in made:
        text = example.question.text.lower()
        assert not re.search(r"\b(sphere|cylinder|rubber|shiny|roll|purple)", text)
    nodes = {node.token for example in made for node in example.question.program}
    assert nodes >= {"filter_object[hay_bale]", "filter_metal[two]", "query_metal", "relate[below]"}


def test_no_sentence_has_two_programs():
    programs = {}
    for example in examples("chart:1hop", WORLD, size=1500):
        program = to_flat(example.question.program, WORLD)
        assert programs.setdefault(example.question.text, program) == program
    assert "Remove all gold-metal things. How many objects are left?" in programs
    assert not any(re.search("left of|boxs|_", text) for text in programs)


def test_opposite_relations_are_each_others_reverse():
    table = data_pipelines.SceneSampler(world=WORLD).sample(0).relationships
    pairs = {name: {(i, j) for i, row in enumerate(table[name]) for j in row} for name in table}
    assert pairs["above"] == {(j, i) for i, j in pairs["below"]} != pairs["next to"]


def test_objects_that_lack_attributes_are_asked_about_rightly():
    sampler = data_pipelines.SceneSampler(world=WORLD)

    def worn(scene, rng):
        objects = [o.with_value(rng.choice(list(WORLD.attributes)), None) for o in scene.objects]
        return dataclasses.replace(scene, objects=tuple(objects)), None

    from data_pipelines.splits.generation import generate_about

    for config in ("chart:isolated", "chart:order", "chart:clevr"):
        data = jaxvqa.load_config(config, {"data.world": WORLD, "data.train_size": 30}).data
        scenes = [worn(sampler.sample(index), random.Random(index)) for index in range(60)]
        for example in generate_about(data_pipelines.define_splits(data)["train"], scenes.copy):
            check(example, DECLARED)


def test_clevrs_templates_work_where_they_can(real_data):
    with pytest.warns(UserWarning, match="left out what the world awkward cannot say"):
        made = examples("chart:1hop", WORLD, size=60, templates=str(real_data / "templates/clevr"))
    for example in made:
        check(example, DECLARED)
    assert any("filter_object" in node.operator for e in made for node in e.question.program)


def test_clevr_in_a_file_gives_clevrs_scenes_and_programs(tmp_path):
    (tmp_path / "copy.json").write_text(
        json.dumps(jaxvqa.load_world("clevr").to_json() | {"name": "x"})
    )
    ours, copied = (examples("chart:order", world) for world in ("clevr", tmp_path / "copy.json"))
    assert [(e.question, e.scene.objects) for e in ours] == [
        (e.question, e.scene.objects) for e in copied
    ]


@pytest.mark.slow
def test_shards_store_their_world_and_are_named_by_it(tmp_path):
    def shards(world):
        sizes = {"data.test_size": 8, "data.test_hops": (1,), "data.strict_test_hops": ()}
        config = jaxvqa.load_config("nsvqa:1hop", sizes | {"data.world": world})
        return list(data_pipelines.load_splits(config, tmp_path, "test")["test_1hop"])

    assert shards(WORLD) == examples("nsvqa:1hop", WORLD, "test_1hop", 8)
    assert shards(dataclasses.replace(WORLD, categories={}))[0].world.categories == {}
