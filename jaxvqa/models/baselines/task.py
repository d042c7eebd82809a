"""Trains a neural baseline to choose each question's answer."""

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import jax
import numpy as np
import optax
from flax import nnx
from ml_collections import ConfigDict

from jaxvqa.data.datasets import ExampleList, Splits, chunks
from jaxvqa.errors import InputError, located
from jaxvqa.evaluation.metrics import measure_model, measure_tests
from jaxvqa.models.baselines.augmentation import augment
from jaxvqa.models.baselines.classifier import Classifier
from jaxvqa.models.baselines.frozen import FrozenInputs
from jaxvqa.models.baselines.fusion import FusionClassifier
from jaxvqa.models.baselines.optimizers import make_optimizer
from jaxvqa.models.baselines.preprocessing import Preprocessor
from jaxvqa.models.baselines.spec import BaselineSpec
from jaxvqa.nn.hub_weights import HubCheckpoint
from jaxvqa.nn.own_networks import network_in
from jaxvqa.nn.parameters import Params, params_of
from jaxvqa.nn.transformer import Inputs
from jaxvqa.symbolic.questions import Question
from jaxvqa.training.devices import process_part
from jaxvqa.training.tasks import Phase, Task

Labelled = tuple[Inputs | FrozenInputs, np.ndarray]  # with each answer's place among the model's
_CALIBRATION = 512  # training examples, from which the fusion head takes its whitening
# CLEVR's wordings of the two relations. "How many are left?" is neither.
_SIDE = re.compile(r"\b(left|right) (of|side)\b|\bthe (left|right)\b", re.IGNORECASE)


def check(config: ConfigDict) -> None:
    """Refuses bad settings, or a checkpoint that cannot be had, before any image is rendered."""
    _check_settings(config.train.to_dict())
    if config.model.get("frozen") and (config.train.flip or config.train.shift):
        raise InputError(
            "frozen towers see each image once, so train.flip and train.shift must be off"
        )
    if source := config.model.get("pretrained"):
        BaselineSpec.from_config(config.model.to_dict(), []).make_image_processor()
        HubCheckpoint(source).weight_files()


def build(config: ConfigDict, splits: Splits) -> Task:
    model, settings = config.model.to_dict(), config.train.to_dict()
    _check_settings(settings)
    train = splits["train"]
    if settings["in_memory"] and not model.get("frozen"):
        train = ExampleList(train)
    questions = [example.question for example in train]
    _check_questions(questions, settings["flip"])
    spec = BaselineSpec.from_config(model, questions)
    dtype, source, network = model.get("dtype", "auto"), model.get("pretrained"), network_in(model)
    classifier = Classifier(spec, {}, dtype, network)
    preprocessor = classifier.preprocessor
    longest = _longest(preprocessor, "train", questions)
    for name in sorted(splits.keys() - {"train"}):  # better refused now than after training
        _longest(preprocessor, name, (example.question for example in splits[name]))
    if towers := classifier.towers:
        # Entries stand in for examples from here on, so no image is read or held again.
        splits = {name: ExampleList(towers.index(data, name)) for name, data in splits.items()}  # type: ignore[arg-type]
        train = splits["train"]

    size, accumulation = settings["batch_size"], settings["accumulation"]
    updates = math.ceil(settings["epochs"] * len(questions) / size)
    labels = {answer: label for label, answer in enumerate(spec.answers)}

    def batches(step: int) -> Iterator[Labelled]:
        # A whole batch is read and then divided, so accumulation leaves the data's order alone.
        update, done = divmod(step, accumulation)
        whole = train.batches(size, config.seed, update, process_part())
        parts = (part for batch in whole for part in chunks(batch, len(batch) // accumulation))
        for part in itertools.islice(parts, done, None):
            answers = [labels[example.question.answer] for example in part]  # type: ignore[index]
            yield classifier.inputs(part, longest), np.array(answers, np.int32)

    def loss(params: Params, batch: Labelled, key: jax.Array) -> tuple[jax.Array, dict[str, Any]]:
        (inputs, answers), (image_key, dropout_key) = batch, jax.random.split(key)
        if isinstance(inputs, Inputs):
            inputs = augment(inputs, image_key, flip=settings["flip"], shift=settings["shift"])
        logits, state = classifier.apply(params, inputs, dropout_key)
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, answers)
        return losses.mean(), {"answer_accuracy": (logits.argmax(1) == answers).mean(), **state}

    def validate(params: Params) -> dict[str, float]:
        metrics = measure_model(classifier.with_params(params).predict, splits["val"], "val")
        return {"answer_accuracy": metrics["answer_accuracy"]}

    def evaluate(params: Params) -> dict[str, Any]:
        tested = measure_tests(classifier.with_params(params).predict, splits)
        features = {"features_dtype": towers.dtype} if towers else {}
        return {"pretrained": source or None, **features, "splits": tested}

    def init() -> Params:
        made = spec.make_model(config.seed, dtype, source, network)
        if isinstance(made, FusionClassifier):
            _calibrate(made, classifier, itertools.islice(train, _CALIBRATION), longest)
        return params_of(made)

    phase = Phase(
        "answers",
        updates * accumulation,
        make_optimizer(settings, updates),
        loss,
        batches,
        validate=validate if "val" in splits else None,
        validate_every=math.ceil(updates / settings["validations"]) * accumulation,
    )
    probe = None
    if network:
        pixels = preprocessor([next(iter(train))], longest).pixels
        probe = functools.partial(classifier.probe, shape=(longest, *pixels.shape[1:3]))
    return Task(init, [phase], evaluate, {"blueprint": dataclasses.asdict(spec)}, probe)


def _calibrate(
    model: FusionClassifier, classifier: Classifier, sample: Iterable, text: int
) -> None:
    encode = nnx.jit(
        lambda model, inputs: model.features(classifier.preprocessor.normalise(inputs))
    )

    def features(batch: list) -> FrozenInputs:
        inputs = classifier.inputs(batch, text)
        if isinstance(inputs, FrozenInputs):
            return inputs
        return FrozenInputs(encode(model, inputs), np.asarray(inputs.lengths))

    parts = map(features, chunks(sample, 16))
    model.calibrate(*jax.tree.map(lambda *rows: np.concatenate(rows), *parts))


def _longest(preprocessor: Preprocessor, split: str, questions: Iterable[Question]) -> int:
    """The most tokens in any question; if that is too many, the error names the longest."""
    question = max(questions, key=preprocessor.length, default=None)
    with located(f"split {split}"):
        return len(preprocessor.tokens(question)) if question else 0


def _check_settings(settings: Mapping[str, Any]) -> None:
    def require(name: str, holds: bool, what: str) -> None:
        if not holds:
            raise InputError(f"config.train.{name} must be {what}, not {settings[name]}")

    for name in ("epochs", "batch_size", "accumulation", "validations", "learning_rate"):
        require(name, settings[name] > 0, "above 0")
    for name in ("shift", "weight_decay", "head_rate_factor"):
        require(name, settings[name] >= 0, "at least 0")
    require("warmup", 0 <= settings["warmup"] < 1, "a share of the run, from 0 to below 1")
    betas = settings["betas"]
    require("betas", len(betas) == 2 and all(0 <= b < 1 for b in betas), "two numbers below 1")
    parts = settings["accumulation"] * jax.device_count()
    multiple = f"a multiple of {parts} (accumulation × devices)"
    require("batch_size", settings["batch_size"] % parts == 0, multiple)


def _check_questions(questions: list[Question], flip: bool) -> None:
    if not questions:
        raise InputError("there are no examples to train on")
    for question in questions:
        where = f"training question {question.question_index}"
        if question.answer is None:
            raise InputError(f"{where} has no answer")
        if flip and _has_sides(question):
            raise InputError(
                f"{where} tells left from right, so a mirrored image would change its answer; "
                "pass --config.train.flip=False"
            )


def _has_sides(question: Question) -> bool:
    values = {value for node in question.program or () for value in node.values}
    return bool(values & {"left", "right"} or _SIDE.search(question.text))
