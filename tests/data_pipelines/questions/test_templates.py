import json

import pytest

from data_pipelines.questions.template_files import read_templates
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.scenes.sources import SceneSource
from data_pipelines.splits.generation import generate
from data_pipelines.splits.split import Split
from jaxvqa.errors import InputError

# The parameters are declared in an order that would mislead binding by position.
TEMPLATE = {
    "text": ["How many <C> <S>s are there [in all] besides <C2> things?"],
    "params": [
        {"type": "Shape", "name": "<S>"},
        {"type": "Color", "name": "<C2>"},
        {"type": "Color", "name": "<C>"},
    ],
    "nodes": [
        {"type": "scene", "inputs": []},
        {"type": "filter", "inputs": [0], "side_inputs": ["<C2>"]},
        {"type": "filter_count", "inputs": [0], "side_inputs": ["<S>", "<C>"]},
    ],
}


def ask(tmp_path, *constraints, size=60):
    path = tmp_path / "templates.json"
    listed = [{"type": kind, "params": params} for kind, *params in constraints]
    path.write_text(json.dumps([TEMPLATE | {"constraints": listed}]))
    split = Split(size, SceneSource(SceneSampler()), templates=str(path))
    return [example.question for example in generate(split, tmp_path)]


def colours(question):
    return [node.values[0] for node in question.program if node.operator == "filter_color"]


def test_optional_words_come_and_go_and_an_absent_shape_is_a_thing(tmp_path):
    texts = [question.text for question in ask(tmp_path, ("NULL", "<S>"), ("NULL", "<C>"))]
    starts = {text.partition(" besides")[0] for text in texts}
    assert starts == {
        f"How many {noun} are there{end}"
        for noun in ("things", "objects")
        for end in ("", " in all")
    }


@pytest.mark.parametrize(
    ("constraint", "holds"),
    [
        (("CONST_GT", 2, 2), lambda question: question.answer >= 2),
        (("CONST_LEQ", 2, 1), lambda question: question.answer <= 1),
        (("CONST_NEQ", 2, 1), lambda question: question.answer != 1),
        (("NEQ", "<C>", "<C2>"), lambda q: len(set(colours(q))) == len(colours(q))),
        (("TYPE_NEQ", "<C>", "<C2>"), lambda question: len(set(colours(question))) == 2),
        (("CONST_TYPE_NEQ", "<C2>", "red"), lambda question: colours(question)[0] != "red"),
    ],
)
def test_constraints_bind(tmp_path, constraint, holds):
    assert all(map(holds, ask(tmp_path, constraint)))
    assert not all(map(holds, ask(tmp_path)))


def test_const_gt_means_at_least(tmp_path):
    assert min(question.answer for question in ask(tmp_path, ("CONST_GT", 2, 2))) == 2


def test_a_constraint_on_a_missing_node_has_no_effect(tmp_path):
    assert ask(tmp_path, ("CONST_GT", 9, 5), ("NEQ", "<M>", "<C>")) == ask(tmp_path)


def test_the_constraint_to_blame_is_named(tmp_path):
    with pytest.raises(InputError, match=r"CONST_GT\(2, 11\)"):
        ask(tmp_path, ("CONST_LEQ", 2, 50), ("CONST_GT", 2, 11))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"text": ["a"],\n  "nodes": [],}]', "line 2, column 1[45]"),
        (json.dumps([TEMPLATE | {"params": []}]), "<C2> is not declared"),
        (json.dumps([TEMPLATE | {"nodes": [{"type": "sceen"}], "text": "a"}]), "did you mean"),
        (json.dumps([TEMPLATE | {"constraints": [{"type": "NEQQ", "params": []}]}]), "'NEQ'"),
    ],
)
def test_a_faulty_template_is_located(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=f"bad.json.*{message}"):
        read_templates(tmp_path)


def test_closures_meta_templates_give_way_to_their_expansions(tmp_path):
    (tmp_path / "or_sim.json").write_text(json.dumps([TEMPLATE]))
    (tmp_path / "or_sim_meta.json").write_text(json.dumps([{"text": ["the same %attr% as"]}]))
    (tmp_path / "mine_meta.json").write_text(json.dumps([TEMPLATE]))
    assert len(read_templates(tmp_path)) == 2
