import itertools
from types import SimpleNamespace

import pytest

from benchmarks import baseline_errors
from data_pipelines import SceneSampler
from jaxvqa import Example, Prediction, Question
from jaxvqa.symbolic.clevr import CLEVR


def answering(rule):
    return SimpleNamespace(predict=lambda examples: [Prediction(rule(e)) for e in examples])


def test_noticing_is_one_for_a_model_that_looks_and_zero_for_one_that_guesses():
    def looks(example):
        text = example.question.text
        return sum(f"{o.color} {o.shape}s" not in text for o in example.scene.objects)

    def guesses(example):
        return len(example.scene.objects) - ("red" in example.question.text)

    examples = [Example(Question("", i), SceneSampler().sample(i)) for i in range(30)]
    descriptions = list(itertools.product(["red", "blue"], ["cube", "sphere"]))
    assert baseline_errors.noticed(answering(looks), examples, descriptions) == pytest.approx(1)
    assert baseline_errors.noticed(answering(guesses), examples, descriptions) == pytest.approx(0)


def test_blindness_to_one_description_shows_when_it_is_read_alone():
    def blind_to_red_cubes(example):
        text = example.question.text.replace("red cubes", "")
        return sum(f"{o.color} {o.shape}s" not in text for o in example.scene.objects)

    examples = [Example(Question("", i), SceneSampler().sample(i)) for i in range(100)]
    pairs = list(itertools.product(CLEVR.attributes["color"], CLEVR.attributes["shape"]))
    falls = [
        baseline_errors.noticed(answering(blind_to_red_cubes), examples, pairs, only)
        for only in [("red", "cube"), ("blue", "cube")]
    ]
    assert falls == pytest.approx([0, 1], abs=0.05)
