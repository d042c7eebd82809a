"""Each split is checked on its questions' words or with the independent interpreter."""

import dataclasses
import json
import random
import re
from collections import Counter, defaultdict

import pytest

from jaxvqa import InputError, load_config
from jaxvqa.configs.base import STRUCTURAL_SPLITS
from jaxvqa.evaluation.breakdown import question_type
from jaxvqa.symbolic.programs import Node, hop_positions, without_hops
from tests import oracle
from tests.data_pipelines.test_splits import confirm, make

LINK = re.compile(r"(?:left|right)(?: side)? of|front of|behind|same \w+ as|identical in")
HARD = {"balanced": True, "strict": True}


def answer(program, scene):
    try:
        return oracle.answer(program, scene, random.Random(0))
    except oracle.NoAnswer:
        return None


def has_needless_part(example):
    """A relation gives way to the last hop before it, or else to the scene."""
    program, hops = example.question.program, hop_positions(example.question.program)
    shorter = [without_hops(program, [hop]) for hop in hops]
    for at, node in enumerate(program):
        if node.operator == "relate":
            held = max((hop for hop in hops if hop < at), default=0)
            shorter.append((*program[:at], Node("union", (held, held)), *program[at + 1 :]))
    return any(answer(each, example.scene) == example.question.answer for each in shorter)


def assert_hard(examples):
    confirm(examples)
    assert not any(map(has_needless_part, examples))
    templates, types = defaultdict(Counter), defaultdict(Counter)
    for question in (example.question for example in examples):
        if question.answer in ("yes", "no"):
            templates[question.template][question.answer] += 1
            types[question_type(question)][question.answer] += 1
    assert max(abs(each["yes"] - each["no"]) for each in templates.values()) <= 1
    assert [max(each.values()) / each.total() <= 0.55 for each in types.values()] == [True] * 3


def test_the_built_in_questions_are_hard_and_of_every_type():
    examples = make("train", 400, "nsvqa_clevr", **HARD)
    assert_hard(examples)
    assert len({example.question.program[-1].operator for example in examples}) == 13
    for question in (example.question for example in examples):
        said = re.findall("|".join(oracle.VALUES["color"]), question.text)
        done = [node.values[0] for node in question.program if node.operator == "filter_color"]
        assert Counter(said) == Counter(done)
        assert not re.search(r"[<>\[\]{}]|  ", question.text)


def test_clevrs_templates_become_hard(real_data):
    templates = str(real_data / "templates/clevr")
    assert any(map(has_needless_part, make("train", 90, "nsvqa_clevr", templates=templates)))
    with pytest.warns(UserWarning, match="left out"):
        examples = make("train", 400, "nsvqa_clevr", templates=templates, **HARD)
    assert_hard(examples)
    assert len({example.question.template for example in examples}) == 81


def test_balance_levels_a_templates_other_answers():
    counts = Counter(e.question.answer for e in make("train", 600, hops=(1,), balanced=True))
    common = [count for _, count in counts.most_common(7)]
    assert max(common) - min(common) <= 1


@pytest.mark.parametrize(
    "data",
    [
        {"family": "clevr", "depths": (12,)},
        {"family": "relational", "hops": (15,), "min_objects": 100, "max_objects": 120},
    ],
)
def test_relations_go_to_any_depth_and_length(data):
    examples = make("train", 4, "recursive_large_scenes", strict=True, **data)
    confirm(examples)
    assert not any(map(has_needless_part, examples))
    assert all(len(LINK.findall(example.question.text)) > 2 for example in examples)


def nests(question):
    def deepest(at):
        node = question.program[at]
        return node.operator.startswith(("relate", "same")) + max(
            map(deepest, node.inputs), default=0
        )

    return deepest(len(question.program) - 1)


def shares_beside_another(question):
    shares = any(node.operator.startswith("same") for node in question.program)
    return shares and any(len(node.inputs) == 2 for node in question.program)


HELD_OUT = {
    "isolated": lambda q: "cyan" in q.text and q.text.lower().count("remove") > 1,
    "order": lambda q: bool(re.search("Remove.*Add", q.text)),
    "relational": lambda q: len(LINK.findall(q.text)) > 1,
    "depth": lambda q: nests(q) > 2,
    "nesting": shares_beside_another,
}


@pytest.mark.parametrize("name", HELD_OUT)
def test_what_is_held_out_is_in_every_test_question_and_in_no_other(name):
    for split, size in {"train": 150, "test_iid": 30, "test_held_out": 30}.items():
        examples = make(split, size, f"chart:{name}")
        confirm(examples)
        assert {HELD_OUT[name](e.question) for e in examples} == {split == "test_held_out"}
        assert name == "order" or not any(map(has_needless_part, examples))


def test_the_held_out_order_matters():
    for example in make("test_held_out", 10, "chart:order", hops=(2,)):
        program = example.question.program
        first, second = hop_positions(program)
        nodes = [Node("scene")]
        for start, end in ((first, second), (0, first), (second, len(program) - 1)):
            shift = len(nodes) - 1 - start
            moved = (tuple(i + shift for i in n.inputs) for n in program[start + 1 : end + 1])
            nodes += [
                dataclasses.replace(n, inputs=i)
                for n, i in zip(program[start + 1 :], moved, strict=False)
            ]
        assert answer(nodes, example.scene) not in (None, example.question.answer)


def test_cogent_has_its_two_palettes_and_even_shapes():
    first, second = {"gray", "blue", "brown", "yellow"}, {"red", "green", "purple", "cyan"}
    for split, cubes, cylinders in (("train", first, second), ("test_held_out", second, first)):
        objects = [
            o
            for e in make(split, 200, "chart:cogent", strict=False, depths=(0,))
            for o in e.scene.objects
        ]
        colours = {s: {o.color for o in objects if o.shape == s} for s in oracle.VALUES["shape"]}
        assert colours == {"cube": cubes, "cylinder": cylinders, "sphere": first | second}
        assert sum(o.shape == "sphere" for o in objects) / len(objects) == pytest.approx(
            1 / 3, abs=0.04
        )


def test_the_divergent_split_has_like_atoms_and_unlike_compounds(command, tmp_path):
    sizes = ["--config.data.train_size=700", "--config.data.test_size=250", "--splits=train,test"]
    command("generate", "--config=chart:divergent", "--no_images", f"--output={tmp_path}/b", *sizes)

    def divergence(split):
        files = [f"--{k}={tmp_path}/b/{k}/CLEVR_{split}_{k}.json" for k in ("questions", "scenes")]
        training = f"--train_questions={tmp_path}/b/questions/CLEVR_train_questions.json"
        return command("audit", *files, training)["divergence"]

    alike, apart = divergence("test_iid"), divergence("test_held_out")
    assert apart["atoms"] < 0.02
    assert alike["compounds"] < 0.1 and apart["compounds"] > 0.45


def test_training_and_test_may_have_templates_of_their_own(tmp_path, command, capsys):
    for name in ("count", "exist"):
        nodes = [
            {"type": "scene"},
            {"type": f"filter_{name}", "inputs": [0], "side_inputs": ["<C>"]},
        ]
        template = {
            "text": f"{name} <C>",
            "nodes": nodes,
            "params": [{"name": "<C>", "type": "Color"}],
        }
        (tmp_path / f"{name}.json").write_text(json.dumps(template))
    data = {
        "templates": str(tmp_path / "count.json"),
        "test_templates": str(tmp_path / "exist.json"),
    }
    for split, word in {"train": "count", "test_iid": "count", "test_held_out": "exist"}.items():
        assert {e.question.text.split()[0] for e in make(split, 10, **data)} == {word}
    flags = [
        "--config=nsvqa_1hop",
        f"--templates={tmp_path}/exist.json",
        "--splits=test",
        "--no_images",
    ]
    made = command("generate", *flags, f"--output={tmp_path}/b")["splits"]["test"]
    assert f"scores {made['majority']:.0%} on test" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"held_out": "union"}, "split test_held_out: .* removal family.* can match"),
        ({"held_out": "count"}, "split train: .* can avoid"),
        ({"held_out": "metal & hop"}, "always to mention"),
        ({"held_out": "red,cube"}, "write 'red cube'"),
        ({"held_out": "hop > hop", "held_out_of": "scenes"}, "only a description"),
        ({"divergent": True}, "differ in structure"),
    ],
)
def test_a_split_that_cannot_be_had_fails_before_any_is_built(refusal, tmp_path, data, message):
    flags = [f"--config.data.{key}={value}" for key, value in data.items()]
    found = refusal(
        "train",
        "--config=clip_small_1hop",
        f"--workdir={tmp_path}",
        f"--data_dir={tmp_path}/d",
        *flags,
    )
    assert re.search(message, found)
    assert not (tmp_path / "d").exists()


def test_every_family_takes_the_same_splits():
    families = "chart nsvqa nsvqa_small recursive clip vilt siglip siglip_fusion question_only"
    for name in STRUCTURAL_SPLITS:
        configs = [load_config(f"{family}:{name}").data.to_dict() for family in families.split()]
        storage = dict.fromkeys(("image_size", "in_memory"))
        assert all(data | storage == configs[0] | storage and data["balanced"] for data in configs)
    longer = load_config("nsvqa:5hop")
    assert (longer.data.hops, longer.supervised.programs) == ((5,), 100)
    with pytest.raises(InputError, match="did you mean 'nesting'"):
        load_config("vilt:nestin")
