"""The neural baselines, from a config to answers, on pictures that are easy to read."""

import dataclasses
import itertools
import shutil

import jax
import numpy as np
import optax
import pytest

from jaxvqa.config import load_config
from jaxvqa.data.datasets import ExampleList
from jaxvqa.data.images import encode_png
from jaxvqa.errors import InputError
from jaxvqa.models.baselines import task as classifier_task
from jaxvqa.models.baselines.augmentation import augment
from jaxvqa.models.baselines.classifier import Classifier
from jaxvqa.models.baselines.optimizers import make_optimizer
from jaxvqa.models.baselines.spec import BaselineSpec
from jaxvqa.nn.parameters import params_of
from jaxvqa.nn.transformer import Inputs
from jaxvqa.runs.train import train_and_evaluate
from jaxvqa.storage.weights import Weights
from jaxvqa.symbolic.programs import Node
from jaxvqa.symbolic.questions import Example, Question

pytestmark = pytest.mark.slow


def toy(count, seed):
    """The answer is the picture's brightest channel, plus 3 if the question says so."""
    rng, examples = np.random.default_rng(seed), []
    for index in range(count):
        channel, more = index % 3, index % 2
        pixels = rng.integers(90, 130, (16, 24, 3), np.uint8)
        pixels[..., channel] += 90
        text = ["Which channel?", "Which channel, plus three?"][more]
        question = Question(text, index, index, answer=channel + 3 * more)
        examples.append(Example(question, image=encode_png(pixels)))
    return examples


def changed(example, **fields):
    return dataclasses.replace(example, question=dataclasses.replace(example.question, **fields))


def config_of(name, **train):
    config = load_config(f"{name}_1hop")
    config.train.update({"batch_size": 12, "validations": 1} | train)
    return config


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("vilt")
    config = config_of("vilt_small", epochs=20.0, optimizer="adamw", accumulation=2)
    config.model.architecture.num_hidden_layers = 1
    config.model.image_processor.size.shortest_edge = 24
    splits = {"train": toy(48, 0), "val": toy(6, 1), "test": toy(40, 2)}
    results = train_and_evaluate(config, {k: ExampleList(v) for k, v in splits.items()}, workdir)
    classifier = Classifier.load(workdir)
    shutil.rmtree(workdir)
    return results, classifier


def test_a_checkpoint_answers_from_both_image_and_question(trained):
    results, classifier = trained
    assert results["splits"]["test"]["count"] == 40
    assert results["splits"]["test"]["answer_accuracy"] == 1
    assert results["pretrained"] is None
    examples = toy(35, 3)
    unlabelled = (changed(example, answer=None) for example in examples)
    answers = [prediction.answer for prediction in classifier.predict(unlabelled)]
    assert answers == [example.question.answer for example in examples]
    assert classifier.predict([]) == []


@pytest.mark.parametrize(
    ("example", "message"),
    [
        (changed(toy(1, 0)[0], text="three " * 70), "72 tokens long, but the model has 64"),
        (Example(Question("Which channel?", 0, 7)), "question 7 has no image"),
        (Example(Question("Which channel?", 4), image=b"text"), "image 4: not a PNG"),
        (
            Example(Question("Which?", 4), image=encode_png(np.zeros((2, 90, 3), np.uint8))),
            "image 4: one side is over",
        ),
    ],
)
def test_what_cannot_be_answered_is_refused(trained, example, message):
    with pytest.raises(InputError, match=message):
        trained[1].predict([example])


def test_an_unknown_word_is_reported_once(trained, caplog):
    for text in ("Which zebra?", "Zebra channel?"):
        trained[1].preprocessor.tokens(Question(text, 0))
    assert caplog.messages == ["the model has never seen 'zebra'"]


def test_weights_of_another_task_are_refused():
    with pytest.raises(InputError, match="'parser', not of a classifier"):
        Classifier.from_weights(Weights({"task": "parser"}, {}, {}))


def logits_of(name, **model):
    """An untrained model's logits, as [text, image, answer], for two texts and two images."""
    first, second = toy(2, 0)
    examples = [
        Example(a.question, image=b.image) for a in (first, second) for b in (first, second)
    ]
    model = load_config(f"{name}_1hop").model.to_dict() | model
    model["architecture"].get("vision_config", model["architecture"])["num_hidden_layers"] = 1
    spec = BaselineSpec.from_config(model, [example.question for example in examples])
    classifier, rng = Classifier(spec, {}, model["dtype"]), np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: params_of(spec.make_model()))
    params = {name: rng.normal(0, 0.2, x.shape).astype(x.dtype) for name, x in shapes.items()}
    logits = jax.jit(classifier.logits)(params, classifier.preprocessor(examples, 1))
    return np.asarray(logits).reshape(2, 2, -1)


@pytest.mark.parametrize(("head", "interacts"), [("linear", False), ("interaction", True)])
def test_only_the_interaction_head_lets_the_question_choose_what_is_seen(head, interacts):
    effects = np.diff(logits_of("clip_small", head={"head": head}), axis=1)
    assert np.abs(effects).max() > 1e-3
    assert (np.abs(effects[0] - effects[1]).max() > 1e-5) == interacts


def test_the_question_only_model_is_blind():
    logits = logits_of("question_only")
    np.testing.assert_allclose(logits[:, 0], logits[:, 1], atol=1e-6)
    assert np.abs(logits[0] - logits[1]).max() > 1e-3


def test_bfloat16_rounds_the_products_and_leaves_float32_logits():
    exact, rounded = (logits_of("vilt_small", dtype=dtype) for dtype in ("float32", "bfloat16"))
    assert rounded.dtype == np.float32
    assert 0 < np.abs(exact - rounded).max() < 0.02


def test_accumulation_divides_the_same_batches_and_resumes_between_parts():
    def rows(accumulation, start, count):
        config = config_of("clip_small", accumulation=accumulation)
        [phase] = classifier_task.build(config, {"train": ExampleList(toy(30, 0))}).phases
        batches = itertools.islice(phase.batches(start), count)
        return phase.steps // accumulation, np.concatenate([x.pixels for x, _ in batches])

    (updates, whole), (divided_updates, divided) = rows(1, 0, 4), rows(3, 4, 8)
    assert updates == divided_updates
    np.testing.assert_array_equal(whole[16:], divided)


@pytest.mark.parametrize("accumulation", [1, 2])
def test_vilts_recipe_of_rates_and_decay(accumulation):
    settings = load_config("vilt_1hop").train.to_dict() | {"accumulation": accumulation}
    optimizer = make_optimizer(settings, 20)
    params = {
        "backbone.kernel": np.ones((1, 1)),
        "backbone.bias": np.ones(1),
        "head.bias": np.ones(1),
    }
    state, update, moves = optimizer.init(params), jax.jit(optimizer.update), []
    for step in range(20 * accumulation):
        # Adam turns a steady mean gradient into a step of 1, whatever its parts are.
        gradient = [3.0, -1.0][step % accumulation]
        updates, state = update(optax.tree.full_like(params, gradient), state, params)
        moves.append([-updates[name].item() for name in params])
    rates = 1e-4 * np.interp(range(20), [0, 2, 20], [0, 1, 0])
    moves = np.reshape(moves, (20, accumulation, 3))
    np.testing.assert_allclose(moves[:, -1], np.outer(rates, [1.01, 1, 10]), rtol=1e-4)
    assert not moves[:, :-1].any()


@pytest.mark.parametrize("hidden", ["backbone.a.kernel", "head.fusion.gate.kernel"])
def test_muon_evens_out_hidden_kernels_only(hidden):
    settings = load_config("vilt_small_1hop").train.to_dict() | {"warmup": 0.0}
    optimizer = make_optimizer(settings, 10)
    gradient = np.array([[4.0, 1.0], [1.0, 1.0]], np.float32)
    gradients = {hidden: gradient, "head.kernel": gradient}
    params = optax.tree.zeros_like(gradients)
    updates, _ = jax.jit(optimizer.update)(gradients, optimizer.init(params), params)
    backbone, head = (np.linalg.svd(updates[name], compute_uv=False) for name in gradients)
    assert backbone[1] / backbone[0] > 0.5
    assert head[1] / head[0] < 0.01  # Adam's first step is the gradient's sign


def test_augmentation_is_every_shift_and_mirror_and_shows_no_padding():
    image = np.arange(1, 61, dtype=np.uint8).reshape(4, 5, 3)
    pixels = np.tile(np.pad(image, ((0, 2), (0, 3), (0, 0))), (300, 1, 1, 1))
    inputs = Inputs(None, None, pixels, np.tile([4, 5], (300, 1)))
    moved = jax.jit(lambda x: augment(x, jax.random.key(0), flip=True, shift=1))(inputs).pixels
    framed = np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge")
    expected = {
        framed[y : y + 4, x : x + 5][:, ::direction].tobytes()
        for y, x, direction in itertools.product(range(3), range(3), (1, -1))
    }
    assert {each[:4, :5].tobytes() for each in np.asarray(moved)} == expected


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("train.accumulation", 5, "batch_size must be a multiple of 5"),
        ("train.epochs", 0.0, "epochs must be above 0"),
        ("train.warmup", 1.5, "warmup must be a share"),
        ("train.optimizer", "sgd", "not one of adamw, muon"),
        ("model.kind", "clipp", "did you mean 'clip'"),
        ("model.dtype", "float8", "not one of auto"),
        ("model.head.head", "mlp", "not one of linear, interaction"),
        ("model.text_positions", 8, "can only extend"),
        ("model.pretrained", "folder", "trains from scratch"),
    ],
)
def test_bad_settings(key, value, message):
    config = config_of("clip_small")
    config.update_from_flattened_dict({key: value})
    with pytest.raises(InputError, match=message):
        classifier_task.build(config, {"train": ExampleList(toy(2, 0))})


@pytest.mark.parametrize(
    ("split", "fields", "message"),
    [
        ("train", {"answer": None}, "training question 1 has no answer"),
        ("train", {"program": (Node("relate", (0,), ("left",)),)}, "tells left from right"),
        ("train", {"text": "What is left of the cube?"}, "tells left from right"),
        ("test", {"text": "three " * 70}, "split test: question 1 .* 72 tokens"),
    ],
)
def test_bad_questions_are_refused_before_training(split, fields, message):
    good, other = toy(2, 0)
    splits = {"train": ExampleList([good]), split: ExampleList([good, changed(other, **fields)])}
    with pytest.raises(InputError, match=message):
        classifier_task.build(config_of("clip_small"), splits)


@pytest.mark.parametrize("name", ["clip", "vilt"])
def test_a_missing_checkpoint_is_refused_without_any_data(tmp_path, name):
    config = load_config(f"{name}_no_red_cubes", {"model.pretrained": str(tmp_path)})
    with pytest.raises(InputError, match=r"has no config\.json"):
        classifier_task.check(config)
