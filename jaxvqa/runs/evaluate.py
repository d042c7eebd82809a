"""Any trained model as a function from examples to predictions, and its evaluation."""

import functools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from jaxvqa.config import config_from_json
from jaxvqa.data.benchmarks import BenchmarkFolder
from jaxvqa.data.chosen_world import chosen_world
from jaxvqa.data.images import Pixels
from jaxvqa.data.user_files import UserFiles, read_examples
from jaxvqa.errors import InputError
from jaxvqa.evaluation.breakdown import Breakdown
from jaxvqa.evaluation.metrics import Predict, input_of, measure_model
from jaxvqa.evaluation.report import Report
from jaxvqa.models.perception.cached_perceiver import CachedPerceiver
from jaxvqa.models.registry import describe_run, family_of
from jaxvqa.nn.own_networks import Code
from jaxvqa.runs.provenance import check_same_data, check_same_tests, input_paths
from jaxvqa.storage.files import PathLike, write_text
from jaxvqa.storage.outputs import check_outputs
from jaxvqa.storage.weights import SHIPPED_PARSER, Weights, load_weights, shipped_parser
from jaxvqa.symbolic.questions import Example, Prediction
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.loading import WorldSource, load_world, stored_world, with_code

LoadSplits = Callable[..., Any]  # as `data_pipelines.load_splits`, with its `data_dir` given


def predictor(weights: Weights, code: Code = None) -> Predict:
    """A parser answers from each example's scene, and a baseline from its image."""
    if (answerer := family_of(weights.config).answering_class()) is None:
        raise InputError("this model only reads scenes; to answer with it, pass it as --encoder")
    return answerer.from_weights(weights, code).predict


def evaluate(
    workdir: PathLike | None,
    data: LoadSplits | PathLike | UserFiles | Mapping[str, Iterable[Example]] | Iterable[Example],
    *,
    split: str | None = None,
    code: Code = None,
    world: WorldSource | None = None,
    pixels: bool = False,
    encoder: PathLike | None = None,
    predictions: PathLike | None = None,
    report: PathLike | None = None,
    draw: Callable[[Scene], Pixels | None] = lambda _: None,
) -> dict[str, Any]:
    """Measures a trained model, and returns the metrics of each split under "splits".

    Args:
        workdir: a workdir or a weights file; None for the shipped parser.
        data: `data_pipelines.load_splits`, for the model's own test splits; or the folder of a
            benchmark; or examples by split; or just examples, whose metrics then also stand at
            the top of the result.
        split: the one split of a benchmark to answer, in place of its test splits.
        code: the file that defines a network of your own, or its class.
        world: that of the data, if it is not the model's; or the file with its own operators.
        pixels: whether a parser answers from what `encoder`, or the shipped one, sees in images.
        predictions: a JSON Lines file to write, with each answer.
        report: an HTML page to write. `draw` pictures the scenes that come without an image.
    """
    weights = load_weights(workdir or SHIPPED_PARSER)
    family, world = family_of(weights.config), _world(weights, data, world, encoder)
    if not workdir and world.is_open:
        weights = load_weights(shipped_parser(for_photographs=True))
    config = config_from_json(weights.config)
    if "world" in config.get("data", {}):  # what a checkpoint holds there is a label, never a file
        del config.data.world
        config.data.world = world
    if isinstance(data, UserFiles):
        data = read_examples(data.questions, data.scenes, data.images, world)
    named = [each for each in (workdir, data, code, encoder) if isinstance(each, str | os.PathLike)]
    check_outputs([predictions, report], [*named, *input_paths(weights.config)])
    state = {} if weights.stopped_at is None else {"unfinished": True}
    if callable(data):
        check_same_data(weights.config)
    if not family.answerer and callable(data) and not (predictions or report):
        return family.module().evaluate(config, weights, data(config, prefix="test")) | state
    predict = predictor(weights, code)
    look = None
    if pixels and family.reads != "pixels":
        look = _without_scenes(encoder) if world.is_open else CachedPerceiver(encoder, world).look
    if callable(data):
        load, data = data, data(config, prefix="test", pictured=bool(look))
        check_same_tests(weights.config, load(config, prefix="test") if look else data)
    source = "pixels" if look else describe_run(weights.config)["input"]
    if isinstance(data, str | os.PathLike):
        folder = BenchmarkFolder(data, world)
        data = {name: folder.examples(name, source == "pixels") for name in folder.chosen(split)}
    splits = data if isinstance(data, Mapping) else {"questions": data}
    page, lines, breakdown = Report(draw), [], Breakdown()

    def noted(name: str, examples: Sequence[Example]) -> Iterator[Prediction]:
        nonlocal source
        source = input_of(examples) if source == "annotated scenes" else source
        for example, prediction in zip(examples, predict(examples), strict=True):
            if prediction.is_run:
                breakdown.add(example.question, prediction.answer == example.question.answer)
            if predictions:
                lines.append(_line(example, prediction, name if splits is data else None))
            if report:
                page.add(name, example, prediction)
            yield prediction

    results = {
        name: measure_model(functools.partial(noted, name), look(each) if look else each, name)
        for name, each in splits.items()
    }
    if predictions:
        write_text(predictions, "".join(lines))
    if report:
        write_text(report, page.html(f"{config.name}, from {source}", results))
    alone = {} if splits is data else results["questions"]
    return {"input": source, "splits": results, **breakdown.to_json(), **alone, **state}


def check_no_encoder(encoder: PathLike | None) -> None:
    if encoder:
        raise InputError("photographs are seen by OWL-ViT and SigLIP, and not by an --encoder")


def _without_scenes(encoder: PathLike | None) -> Callable[[Iterable[Example]], Iterator[Example]]:
    """A parser of GQA's world then looks at each photograph itself."""
    check_no_encoder(encoder)

    def stripped(example: Example) -> Example:
        if example.image is None:
            raise InputError(f"question {example.question.question_index} has no image")
        return Example(example.question, None, example.image, example.world)

    return functools.partial(map, stripped)


def usual_world(weights: Weights, encoder: PathLike | None) -> World:
    """That of the model; or if the model reads any world's words, that of the encoder."""
    reads_any = encoder and weights.config.get("model", {}).get("everyday")
    return stored_world(
        (load_weights(encoder) if encoder and reads_any else weights).config.get("world")
    )


def _world(
    weights: Weights, data: Any, given: WorldSource | None, encoder: PathLike | None
) -> World:
    """The world of the data."""
    own = stored_world(weights.config.get("world"))
    if isinstance(data, UserFiles):
        world = chosen_world(given, [data.scenes], [data.questions], usual_world(weights, encoder))
    elif isinstance(data, str | os.PathLike):
        world = chosen_world(given, [data], model=own)
    elif not callable(data):
        return own if given is None else load_world(given)  # examples bring their own
    elif (world := chosen_world(given, model=own)) and world.attributes != own.attributes:
        raise InputError(
            f"this model's own test splits are of the world {own.name}; to test it in another, "
            "pass --benchmark, or --questions and --scenes"
        )
    runnable = with_code(own, world)
    return runnable if callable(data) or world is None else world


def _line(example: Example, prediction: Prediction, split: str | None) -> str:
    question = example.question
    record = dict[str, Any](question_index=question.question_index, answer=prediction.answer)
    optional: dict[str, Any] = {"program": prediction.program, "error": prediction.error}
    # With the last two, `score` can tell that the line is about another benchmark's question.
    optional["question_id"] = question.id
    optional |= {"split": split, "question": question.text, "ground_truth": question.answer}
    if prediction.confidence is not None:
        record |= {"confidence": prediction.confidence, "doubtful": prediction.doubtful}
        optional["doubts"] = prediction.doubts or None
    return json.dumps(record | {k: v for k, v in optional.items() if v is not None}) + "\n"
