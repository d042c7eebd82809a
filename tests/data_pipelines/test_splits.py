import itertools
import json
import random
import re
from collections import Counter

import pytest

from data_pipelines.splits.definition import define_splits
from data_pipelines.splits.generation import generate
from jaxvqa.config import load_config
from jaxvqa.errors import InputError
from jaxvqa.symbolic.programs import hop_positions, without_hops
from tests import oracle

RED_CUBES = re.compile(r"\bred (\w+ )?(cube|block)s")


def make(split, size, config="nsvqa_3hop", **data):
    data |= dict.fromkeys(("train_size", "val_size", "test_size"), size)
    config = load_config(config, {f"data.{key}": value for key, value in data.items()})
    return list(generate(define_splits(config.data)[split], None))


def confirm(examples):
    rng = random.Random(0)
    for example in examples:
        answers = {oracle.answer(example.question.program, example.scene, rng) for _ in range(3)}
        assert answers == {example.question.answer}, example.question.text


def idle_hops(example):
    program = example.question.program
    hops = hop_positions(program)
    left = [
        oracle.answer(without_hops(program, hops[done:]), example.scene, None)
        for done in range(len(hops) + 1)
    ]
    return sum(before == after for before, after in itertools.pairwise(left))


@pytest.mark.parametrize(
    ("hops", "majority", "idle", "with_idle"),
    [(1, 0.14, 0.20, 0.20), (2, 0.15, 0.24, 0.45), (3, 0.15, 0.32, 0.74)],
)
def test_hop_splits_resemble_those_of_clevrs_generator(hops, majority, idle, with_idle):
    examples = make("train", 2000, hops=(hops,))
    confirm(examples[:300])
    answers, idles = Counter(e.question.answer for e in examples), list(map(idle_hops, examples))
    assert max(answers.values()) / 2000 == pytest.approx(majority, abs=0.04)
    assert sum(idles) / 2000 / hops == pytest.approx(idle, abs=0.04)
    assert sum(map(bool, idles)) / 2000 == pytest.approx(with_idle, abs=0.04)


def test_the_text_says_what_the_program_does():
    words = {"block": "cube", "ball": "sphere", "tiny": "small", "big": "large", "matte": "rubber"}
    words |= {"shiny": "metal", "metallic": "metal", "thing": None, "object": None}
    examples = make("train", 200, "recursive_large_scenes", hops=(3,))
    for example in examples:
        phrases = re.findall(r"all ([\w ]+)s[.,]", example.question.text)
        said = [{words.get(word, word) for word in phrase.split()} - {None} for phrase in phrases]
        done = [set()]
        for node in example.question.program:
            done[-1].update(node.values)
            done += [set()] * (node.operator == "subtraction_set")
        assert said == done[:-1]
    assert {", and remove" in example.question.text for example in examples} == {True, False}


def test_a_seed_fixes_the_examples_and_splits_share_no_scene():
    train = make("train", 200)
    assert make("train", 50) == train[:50] != make("train", 50, seed=1)
    scenes = [e.scene.objects for e in train + make("val", 200) + make("test_3hop", 200)]
    assert len(set(scenes)) == 600


def test_red_cubes_are_held_out_of_questions_but_not_of_scenes():
    train = make("train", 2000, "nsvqa_no_red_cubes")
    others = make("val", 300, "nsvqa_no_red_cubes") + make("test_iid", 300, "nsvqa_no_red_cubes")
    assert not any(RED_CUBES.search(e.question.text) for e in train + others)
    assert any((o.color, o.shape) == ("red", "cube") for e in train for o in e.scene.objects)
    held_out = make("test_held_out", 100, "nsvqa_no_red_cubes")
    assert {RED_CUBES.search(e.question.text)[2] for e in held_out} == {"cube", "block"}


def test_shots_let_exactly_so_many_into_training():
    train = make("train", 500, "nsvqa_no_red_cubes", shots=5)
    assert sum(bool(RED_CUBES.search(example.question.text)) for example in train) == 5


def test_combinations_can_be_held_out_of_scenes():
    for split, expected in (("train", {False}), ("test_held_out", {True})):
        examples = make(split, 200, "nsvqa_no_red_cubes", held_out_of="scenes")
        kinds = [{(o.color, o.shape) for o in example.scene.objects} for example in examples]
        assert {("red", "cube") in found for found in kinds} == expected


@pytest.mark.parametrize(
    ("config", "split"),
    [
        ("nsvqa_3hop", "test_2hop_strict"),
        ("recursive_large_scenes", "test_50hop_strict"),
        ("recursive_question_first", "test_5hop_strict"),
    ],
)
def test_in_a_strict_split_every_hop_changes_the_answer(config, split):
    examples = make(split, 12, config)
    confirm(examples)
    assert len({example.question.answer for example in examples}) > 3
    for example in examples:
        program = example.question.program
        assert len(hop_positions(program)) == int(re.search(r"\d+", split)[0])
        for hop in hop_positions(program):
            shorter = without_hops(program, [hop])
            assert oracle.answer(shorter, example.scene, None) != example.question.answer


@pytest.mark.parametrize(
    ("config", "split", "size"),
    [("recursive_mixed", "test_10hop", 40), ("recursive_clevr_math", "train", 400)],
)
def test_questions_that_add_and_subtract_have_one_answer(config, split, size):
    examples = make(split, size, config)
    confirm(examples)
    used = {node.operator for example in examples for node in example.question.program}
    assert used >= {"add_objects", "subtract_objects", "subtraction_set"}


def test_every_real_template_runs_and_the_oracle_confirms_its_answers(real_data):
    files = sorted(real_data.glob("templates/clevr*/*.json"))
    assert len(files) == 13
    for path in files:
        size = 4 * len(json.loads(path.read_text()))
        examples = make("train", size, "nsvqa_clevr", templates=str(path))
        confirm(examples)
        colours = "|".join(oracle.VALUES["color"])
        for example in examples:
            assert not re.search(rf"[<>\[\]]|\bX\b|  |\b({colours})s\b", example.question.text)


def test_any_prefix_is_representative():
    hops = [example.question.hops for example in make("train", 30, hops=(1, 2, 3))]
    assert Counter(hops[:9]) == {1: 3, 2: 3, 3: 3}


def test_real_scenes_are_split_without_overlap(real_data):
    clevr = str(real_data / "clevr")
    found = {name: make(name, 150, clevr=clevr) for name in ("train", "val", "test_3hop")}
    confirm(found["test_3hop"])
    train, val, test = ({example.scene.objects for example in split} for split in found.values())
    assert len(train | val | test) == len(train) + len(val) + len(test) == 400


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"hops": (20,), "strict": True}, "strictness"),
        ({"held_out": (("red", "cubes"),)}, "did you mean 'cube'"),
        ({"held_out": (("red", "blue"),)}, "no object can be red and blue"),
        ({"held_out": (("metal", "cube"),)}, "attributes rules it out"),
        ({"hops": (10**6,)}, "from 1 to 200"),
        ({"family": "mixd"}, "did you mean 'mixed'"),
        ({"clevr": "no/such/folder"}, "CLEVR_train_scenes.json"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(data, message):
    with pytest.raises(InputError, match=message):
        make("train", 5, **data)
