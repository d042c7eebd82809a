"""The measures with which docs/results.md explains its differences from the paper."""

import itertools
from types import SimpleNamespace

import pytest
from flax import nnx

from benchmarks import baseline_errors, lstm_conventions
from data_pipelines import SceneSampler
from jaxvqa import Example, Prediction, Question
from jaxvqa.vocabulary import words_of


def answering(rule):
    return SimpleNamespace(stream=lambda examples: [Prediction(rule(e)) for e in examples])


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


def test_the_originals_words_have_marks_at_the_ends_and_keep_commas_and_capitals():
    example = Example(Question("Remove cubes, remove balls. How?", 0))
    words = words_of(lstm_conventions.in_original_words(example).question.text)
    assert words == ["__start", "_remove", "cubes", ",", "remove", "balls", "_how", "__end"]


def test_the_backwards_parser_emits_the_last_token_first_and_gives_the_same_program():
    program = ("scene", "filter_shape[cube]", "count")
    parser = nnx.eval_shape(
        lambda: lstm_conventions.BackwardsParser(5, program, 3, 2, 2, 1, nnx.Rngs(0))
    )
    target = parser.target(program, words=4).tolist()
    assert target == [4, 3, 2, 1]
    assert parser.program(target) == program
