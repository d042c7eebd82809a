import random
import re

import pytest

import data_pipelines
import jaxvqa
from jaxvqa.comparison.causes import causes
from jaxvqa.evaluation.shortcuts import Mistake, shortcut_answers


@pytest.fixture(scope="module")
def examples():
    data = jaxvqa.load_config("nsvqa_2hop", {"data.test_size": 600, "data.synonyms": False}).data
    return list(data_pipelines.generate(data_pipelines.define_splits(data)["test_2hop"], None))


def left_after(example, hops):
    """Works on the question's words, and not on its program."""
    removed = [words.split() for words in re.findall(r"emove all ([a-z ]+)", example.question.text)]

    def matches(item, words):
        own = (item.color, f"{item.shape}s", "things", "objects")
        return all(word in own for word in words)

    return sum(not any(matches(o, removed[h]) for h in hops) for o in example.scene.objects)


MODELS = {
    "one either way": (lambda e, r: e.question.answer + r.choice([-1, 1]), {"off_by_one"}),
    "one too many": (lambda e, r: e.question.answer + 1, {"off_by_one"}),
    "miscounts": (lambda e, r: e.question.answer + round(r.gauss(0.5, 1.2)), {"off_by_one"}),
    "guesses": (lambda e, r: r.randrange(11), set()),
    "always five": (lambda e, r: 5, set()),
    "counts all": (lambda e, r: len(e.scene.objects), {"ignore_question"}),
    "first hop": (lambda e, r: left_after(e, [0]), {"first_hop_only"}),
    "either hop": (lambda e, r: left_after(e, [r.randrange(2)]), {"drop_hop"}),
    "both faults": (
        lambda e, r: r.choice([left_after(e, [1]), e.question.answer + r.choice([-1, 1])]),
        {"last_hop_only", "off_by_one"},
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_only_a_models_true_faults_are_named(examples, name):
    (model, expected), rng = MODELS[name], random.Random(0)
    assert all(left_after(e, [0, 1]) == e.question.answer for e in examples)
    mistakes = [
        Mistake(answer, shortcut_answers(e.question, e.scene), e.question.answer, "number")
        for e in examples
        if (answer := max(0, model(e, rng))) != e.question.answer
    ]
    assert set(causes(mistakes)) == expected
