import random
from collections import Counter

import pytest

import data_pipelines
import jaxvqa
from data_pipelines.questions.everyday import sentences
from data_pipelines.questions.grammar import SentenceGrammar
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.operators.table import operators_of

RULES = """
phrase:  # a comment
    3* [very] {size} (cube|block)
    {size} and {size2} , {size}     => {size2} {size} union
size:
    big     => large
    small   => small
"""


def grammar(tmp_path, text):
    (tmp_path / "rules.txt").write_text(text)
    return SentenceGrammar([tmp_path / "rules.txt"])


def test_every_sentence_of_a_small_grammar_comes_as_often_as_its_weights_say(tmp_path):
    rules, rng = grammar(tmp_path, RULES), random.Random(0)
    drawn = Counter((w.strip(), p) for w, p in (rules.sample("phrase", rng) for _ in range(8000)))
    assert len(drawn) == 8 + 4
    assert drawn["very big block", "large"] == pytest.approx(8000 * 3 / 4 / 8, rel=0.1)
    assert drawn["big and small , big", "small large union"] == pytest.approx(500, rel=0.15)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("    a {colour} cube", "there is no rule 'colour'"),
        ("    a (cube|block", r"a \) is missing"),
        ("    a cube]", "closes nothing"),
        ("    a cube => {size}", "not in the words"),
        ("size:", "expected a new rule"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, line, message):
    with pytest.raises(jaxvqa.InputError, match=f"line 8: .*{message}"):
        grammar(tmp_path, RULES + line)


def test_everyday_programs_are_well_typed_and_use_the_operators():
    rng = random.Random(0)
    programs = (sentences.sample(rng, varied=True)[1] for _ in range(15_000))
    used = {node.operator for program in programs for node in program}
    assert operators_of(CLEVR).keys() - used == {"remove", "pick", "converse"}


def test_a_later_file_extends_a_rule_or_replaces_it(tmp_path):
    (first := tmp_path / "first.txt").write_text(RULES)
    rng = random.Random(0)
    for heading, expected in (("size +:", {"big", "small", "wee"}), ("size:", {"wee"})):
        (later := tmp_path / "later.txt").write_text(f"{heading}\n    wee => small")
        rules = SentenceGrammar([first, later])
        assert {rules.sample("size", rng)[0] for _ in range(50)} == expected


def test_a_third_of_the_varied_training_questions_are_misfits_and_no_others():
    config = jaxvqa.load_config(
        "chart:everyday_varied", {"data.train_size": 30, "data.val_size": 9}
    )
    splits = data_pipelines.define_splits(config.data)
    train, val = (
        [e.question for e in data_pipelines.generate(splits[k], ".")] for k in ("train", "val")
    )
    assert [question.answer for question in train if not question.program] == [None] * 10
    assert all(question.program for question in val)


def test_everyday_test_questions_have_their_programs_answers():
    config = jaxvqa.load_config("chart:everyday", {"data.test_size": 100})
    split = data_pipelines.define_splits(config.data)["test"]
    examples = list(data_pipelines.generate(split, "."))
    assert examples == list(data_pipelines.generate(split, "."))
    for example in examples:
        assert jaxvqa.execute(example.question.program, example.scene) == example.question.answer


def test_the_training_split_is_not_exported_without_its_answers(refusal, tmp_path):
    flags = ["--config=chart:everyday", f"--output={tmp_path / 'out'}", "--no_images"]
    assert "--splits=val,test" in refusal("generate", *flags)
