"""The parsers learn, through the real loop, from examples held in memory."""

import dataclasses
import itertools
import random
import re

import jax
import numpy as np
import pytest

import jaxvqa
from data_pipelines import define_splits, generate
from jaxvqa.models.parsers import objectives
from jaxvqa.models.parsers.curricula import Curriculum
from jaxvqa.models.parsers.families import architecture_for
from jaxvqa.runs.train import build_task
from jaxvqa.symbolic.executor import try_execute
from jaxvqa.training.devices import Devices

pytestmark = pytest.mark.slow

SMALL = {"data.train_size": 600, "data.val_size": 200, "data.test_size": 20}


def prepare(name, overrides, rewrite=lambda question: question):
    config = jaxvqa.load_config(name, SMALL | overrides)
    splits = {
        name: jaxvqa.ExampleList(
            dataclasses.replace(example, question=rewrite(example.question))
            for example in generate(split, None)
        )
        for name, split in define_splits(config.data).items()
    }
    return config, splits


def test_one_hop_teaches_twenty_even_in_cipher(tmp_path):
    rng, cipher = random.Random(0), {}

    def encipher(question):
        tokens = re.findall(r"\w+|\S", question.text.lower())
        words = [cipher.setdefault(token, f"w{rng.getrandbits(40):x}") for token in tokens]
        return dataclasses.replace(question, text=" ".join(words))

    hops = {"data.strict_test_hops": (2, 20)}
    config, splits = prepare("recursive_large_scenes", hops, encipher)
    assert {example.question.hops for example in splits["train"]} == {1}
    assert {".", ",", "?", "remove"} <= cipher.keys()
    results = jaxvqa.train_and_evaluate(config, splits, tmp_path)["splits"]
    assert [split["program_accuracy"] for split in results.values()] == [1.0, 1.0]


def test_single_operations_teach_mixed_chains(tmp_path):
    config, splits = prepare("recursive_mixed", {"data.test_hops": (10,)})
    results = jaxvqa.train_and_evaluate(config, splits, tmp_path)["splits"]
    assert results["test_10hop"]["program_accuracy"] == 1.0


def test_answers_alone_are_enough(tmp_path):
    def forget_program(question):
        return question if question.split == "test" else dataclasses.replace(question, program=None)

    overrides = {"data.strict_test_hops": (10,), "data.attributes": ("color", "shape")}
    overrides |= {"search.questions": 300}
    config, splits = prepare("recursive_answers_only", overrides, forget_program)
    results = jaxvqa.train_and_evaluate(config, splits, tmp_path)
    assert "supervised" not in results["steps"]
    assert results["splits"]["test_10hop_strict"]["program_accuracy"] == 1.0


def test_the_lstm_learns_its_own_length_and_no_other(tmp_path):
    overrides = {"data.hops": (1,), "model.layers": 1, "reinforce.steps": 100}
    results = jaxvqa.train_and_evaluate(*prepare("nsvqa_small_3hop", overrides), tmp_path)["splits"]
    assert results["test_1hop"]["program_accuracy"] >= 0.95
    assert results["test_3hop"]["program_accuracy"] == 0.0


def test_packing_the_samples_leaves_the_policy_gradient_as_it_is():
    """Against the textbook estimator, which takes every sample, repeated or useless."""
    config, splits = prepare("recursive_1hop", {"data.test_hops": (), "data.strict_test_hops": ()})
    task = build_task(config, splits)
    phase, params = task.phases[-1], task.init()
    architecture = architecture_for(config.model.to_dict(), task.metadata)
    # Mostly "nothing", so that some samples are right and some are the same.
    params = {name: table.at[:, 1].add(6.0) for name, table in params.items()}
    examples, key = list(splits["train"])[:16], jax.random.key(0)
    batch = phase.prepare(params, examples, key, {}, Devices()).batch

    def is_right(actions, example):
        program = architecture.abstract.program(actions)
        return try_execute(program, example.scene) == example.question.answer

    encoded = [architecture.vocabulary.encode(e.question.text) for e in examples]
    words = np.array([np.pad(row, (0, 12 - len(row))) for row in encoded])
    actions = architecture.decode(params, words, key, config.reinforce.samples)
    rewards = np.array(
        [
            [is_right(row, e) for row in rows]
            for rows, e in zip(actions.tolist(), examples, strict=True)
        ],
        float,
    )
    advantages = rewards - rewards.mean(axis=1, keepdims=True)
    assert 0 < np.count_nonzero(batch.weights) < np.count_nonzero(advantages) < advantages.size

    def textbook(params):
        return -(advantages * architecture.bind(params).log_probs(words, actions)).mean()

    packed = jax.jit(jax.grad(lambda params: phase.loss(params, batch, key)[0]))(params)
    for name, expected in jax.jit(jax.grad(textbook))(params).items():
        np.testing.assert_allclose(packed[name], expected, atol=1e-6)


def test_the_originals_reward_is_the_same_for_every_sample():
    advantages, carry = objectives.ADVANTAGES["batch_mean"](np.eye(4, 1), {"baseline": 0.5})
    assert carry == {"baseline": pytest.approx(0.475)}
    np.testing.assert_allclose(advantages, np.full((4, 1), -0.225))


def test_a_curriculum_admits_a_level_at_each_stage_and_resumes():
    train = prepare("nsvqa_small_3hop", {"data.hops": (1, 2, 3)})[1]["train"]

    def batches(name, start):
        return list(itertools.islice(Curriculum(name, 2).batches(train, 32, 0, start), 7 - start))

    levels = [max(example.question.hops for example in batch) for batch in batches("hops", 0)]
    assert levels == [1, 1, 2, 2, 3, 3, 3]
    assert batches("hops", 3) == batches("hops", 0)[3:]
    pair = re.compile(r"all \w+ (?!things|objects)\w+s[.,]")
    stages = batches("attributes", 0)[:3]
    assert [any(pair.search(e.question.text) for e in b) for b in stages] == [False, False, True]


def test_a_parser_keeps_the_tokenizer_that_it_was_trained_with(tmp_path):
    overrides = {"data.hops": (1,), "data.test_hops": (1,), "data.strict_test_hops": ()}
    overrides |= {"model.layers": 1, "model.tokenizer": "original", "reinforce.steps": 0}
    config, splits = prepare("nsvqa_small_3hop", overrides)
    results = jaxvqa.train_and_evaluate(config, splits, tmp_path)["splits"]["test_1hop"]
    parser, examples = jaxvqa.Parser.load(tmp_path), list(splits["test_1hop"])
    assert jaxvqa.measure(examples, parser.predict(examples)) == results
    assert results["program_accuracy"] >= 0.8
    with pytest.warns(UserWarning, match="never seen 'REMOVE'$"):
        parser.parse(["REMOVE all cubes. How many objects are left?"])


def test_patience_does_not_end_supervision_before_the_programs_are_fitted(tmp_path):
    overrides = {"data.test_hops": (), "data.strict_test_hops": (), "reinforce.steps": 0}
    overrides |= {"supervised.validate_every": 5, "supervised.steps": 300, "supervised.target": 2}

    def steps(rate):
        run = prepare("recursive_1hop", overrides | {"supervised.learning_rate": rate})
        return jaxvqa.train_and_evaluate(*run, tmp_path / str(rate))["steps"]["supervised"]

    assert steps(0.0) == 300
    assert steps(0.1) < 300
