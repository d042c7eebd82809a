"""One training, on one-hop questions in a cipher and on operators of a world's own."""

import dataclasses
import hashlib
import itertools
import re
from pathlib import Path

import pytest

import data_pipelines
import jaxvqa
from jaxvqa.data.files.scenes import write_scenes
from jaxvqa.data.vocabulary import words_of
from jaxvqa.evaluation.metrics import flat_program
from jaxvqa.models.parsers.chart.objectives import BySize
from jaxvqa.symbolic.programs import to_nodes

pytestmark = pytest.mark.slow

ROLE_TAGGER = Path(__file__).parents[2] / "released_parser.safetensors"
COLORS = ("red", "blue", "green", "gray")
NEW = {
    "double": jaxvqa.Operator(("integer",), "integer", lambda _, n: 2 * n),
    "spread": jaxvqa.Operator(("set",) * 3, "integer", lambda _, a, b, c: len(a) - len(b) - len(c)),
}
WORLD = dataclasses.replace(jaxvqa.load_world("clevr"), operators=NEW)


def cipher(text):
    return " ".join("w" + hashlib.sha256(word.encode()).hexdigest()[:6] for word in words_of(text))


def examples(config, split, **changes):
    defined = dataclasses.replace(data_pipelines.define_splits(config.data)[split], **changes)
    return [
        dataclasses.replace(
            e, question=dataclasses.replace(e.question, text=cipher(e.question.text))
        )
        for e in data_pipelines.generate(defined, ".")
    ]


def with_new_operators(colors, twice):
    text = f"{'Twice the' if twice else 'The'} spread of {', '.join(colors)} things?"
    sets = [token for color in colors for token in ("scene", f"filter_color[{color}]")]
    program = to_nodes([*sets, "spread", *(["double"] if twice else [])], WORLD)
    scene = data_pipelines.SceneSampler(world=WORLD).sample(0)
    question = jaxvqa.Question(cipher(text), 0, 0, program, jaxvqa.execute(program, scene))
    return jaxvqa.Example(question, scene)


@pytest.fixture(scope="module")
def config():
    steps = {"supervised.programs": 200, "reinforce.steps": 3, "checkpoint_every": 150}
    return jaxvqa.load_config(
        "chart:no_red_cubes", steps | {"data.world": WORLD, "model.world_words": False}
    )


@pytest.fixture(scope="module")
def splits(config):
    novel = itertools.product(list(itertools.permutations(COLORS, 3))[1:], (False, True))
    train = examples(config, "train", size=100) + [with_new_operators(*each) for each in novel]
    return {"train": jaxvqa.ExampleList(train), "val": jaxvqa.ExampleList(train[:8])}


@pytest.fixture(scope="module")
def workdir(config, splits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chart")
    jaxvqa.train_and_evaluate(config, splits, folder)
    return folder


def exact(workdir, some):
    programs = jaxvqa.Parser.load(workdir).parse([e.question.text for e in some], warn=False)
    return sum(p == flat_program(e.question, WORLD) for p, e in zip(programs, some, strict=True))


def test_one_hop_in_a_cipher_teaches_twenty_and_red_cubes(config, workdir):
    assert exact(workdir, examples(config, "test_iid", size=20, hops=(20,))) == 20
    assert exact(workdir, examples(config, "test_held_out", size=20)) == 20


def test_own_operators_are_learned_without_a_change_to_the_parser(workdir):
    assert exact(workdir, [with_new_operators(COLORS[:3], twice) for twice in (False, True)]) == 2


def test_candidates_are_distinct_programs_whose_probabilities_nearly_sum_to_one(workdir):
    parser, text = jaxvqa.Parser.load(workdir), cipher("Remove all red things. How many are left?")
    best, *others = parser.candidates(text, 128)
    assert best.program == parser.parse([text])[0]
    assert others
    assert len({each.program for each in (best, *others)}) == 1 + len(others)
    assert 0.98 < best.probability + sum(each.probability for each in others) < 1.0001
    anchors = {each["operator"]: each["word"] for each in best.parse.to_json()}
    assert anchors["filter_color[red]"] == cipher("red")
    assert anchors["subtraction_set"] in (cipher("remove"), cipher("all"))


def test_ask_and_the_report_show_the_tree(config, workdir, command, tmp_path, capsys):
    (example,) = examples(config, "test_iid", size=1)
    write_scenes(tmp_path / "scenes.json", [example.scene], {})
    (tmp_path / "more.py").write_text(
        "from tests.models.parsers.test_chart_parser import WORLD\nget_world = lambda: WORLD"
    )
    flags = [
        f"--workdir={workdir}",
        f"--world={tmp_path}/more.py",
        f"--scenes={tmp_path / 'scenes.json'}",
        example.question.text,
    ]
    result = command("ask", "--probability", *flags)
    assert result["answer"] == example.question.answer
    assert 0.9 < result["probability"] <= 1
    assert result["confidence"] > 0.5
    assert [each["operator"] for each in result["tree"] if not each["depth"]] == [
        "subtraction_set",
        "count",
    ]
    jaxvqa.evaluate(workdir, [example], report=tmp_path / "page.html")
    assert re.search(r"<pre>subtraction_set .*\n└ filter_", (tmp_path / "page.html").read_text())


def test_a_question_of_unknown_words_has_no_program(workdir):
    example = jaxvqa.Example(jaxvqa.Question("xyzzy", 0), data_pipelines.SceneSampler().sample(0))
    (prediction,) = jaxvqa.Parser.load(workdir).predict([example], warn=False)
    assert (prediction.program, prediction.answer) == ((), None)


def test_only_the_chart_parser_has_probabilities():
    with pytest.raises(jaxvqa.InputError, match="only the chart parser"):
        jaxvqa.Parser.load(ROLE_TAGGER).candidates("How many cubes are there?")


def test_batches_are_of_one_size_and_resume_anywhere(splits):
    data = BySize(splits["train"], lambda question: len(question.text))
    whole = list(itertools.islice(data.batches(4, seed=1), 30))
    assert all(len({len(e.question.text) for e in batch}) == 1 for batch in whole)
    assert len({len(batch[0].question.text) for batch in whole}) > 1
    later = itertools.islice(data.batches(4, seed=1, start=17, part=(1, 2)), 13)
    assert list(later) == [batch[2:] for batch in whole[17:]]


def test_a_training_question_past_the_limit_is_refused_before_any_step(refusal, tmp_path):
    flags = ["--config.data.hops=20", "--config.data.train_size=2", "--config.data.test_size=1"]
    assert "up to 64 words" in refusal(
        "train", "--config=chart:1hop", f"--workdir={tmp_path}", *flags
    )
