"""Measures a checkpoint on its test splits or on your files: `jaxvqa evaluate --workdir=DIR`."""

import argparse
import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jaxvqa import cli
from jaxvqa.errors import InputError
from jaxvqa.evaluation.metrics import measure_model
from jaxvqa.evaluation.summary import describe_splits
from jaxvqa.storage.files import refuse_overwrite, write_text
from jaxvqa.symbolic.questions import Example, Prediction


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cli.add_model_flags(parser)
    parser.add_argument("--questions", type=Path, help="a CLEVR questions file")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--scenes", type=Path, help="answer --questions from these scenes")
    source.add_argument("--images", type=Path, help="answer --questions from this folder's images")
    source.add_argument(
        "--pixels", action="store_true", help="answer the model's own splits from rendered images"
    )
    parser.add_argument(
        "--predictions", type=Path, help="write each answer to this JSON Lines file"
    )
    parser.add_argument("--report", type=Path, help="write an HTML page of examples and traces")
    cli.add_data_dir_flag(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    if bool(args.questions) != bool(args.scenes or args.images):
        raise InputError("--questions goes with either --scenes or --images")
    for output in (args.predictions, args.report):
        refuse_overwrite(output, [args.questions, args.scenes, args.workdir])

    from data_pipelines import experiments
    from jaxvqa.evaluation.report import Report
    from jaxvqa.models.answering import Eyes, predictor
    from jaxvqa.storage.weights import PRETRAINED, load_weights

    weights = load_weights(args.workdir or PRETRAINED / "parser.safetensors")
    if weights.config["task"] == "scene_encoder":
        return _evaluate_encoder(weights, args)
    parses = weights.config["task"] == "parser"
    model = predictor(weights)
    eyes = Eyes(args.encoder) if parses and (args.images or args.pixels) else None
    source = "annotated scenes" if parses and not eyes else "pixels"
    if weights.config["model"].get("kind") == "question_only":
        source = "the questions alone"
    report = (
        Report(f"{weights.config['name']}, from {source}", experiments.picture)
        if args.report
        else None
    )
    lines: list[str] = []
    results = {}
    for name, examples in _splits(weights.config, args).items():

        def predict(examples: Iterable[Example], name: str = name) -> Iterator[Prediction]:
            asked, kept = itertools.tee(examples)
            for example, prediction in zip(kept, model(asked), strict=True):
                if args.predictions:
                    lines.append(_line(example, prediction, None if args.questions else name))
                if report:
                    report.add(name, example, prediction)
                yield prediction

        results[name] = measure_model(predict, eyes.look(examples) if eyes else examples)
    if args.predictions:
        write_text(args.predictions, "".join(lines))
    if report:
        write_text(args.report, report.html(results))
    return {"input": source, "splits": results} | (results["questions"] if args.questions else {})


def _splits(stored: dict[str, Any], args: argparse.Namespace) -> dict[str, Any]:
    from data_pipelines import experiments, generate
    from jaxvqa.config import config_from_json
    from jaxvqa.data.user_files import read_examples

    if args.questions:
        return {"questions": read_examples(args.questions, args.scenes, args.images)}
    config = config_from_json(stored)
    if args.pixels and config.task == "parser":
        tests = experiments.pictured_tests(config)
        return {name: generate(split, args.data_dir) for name, split in tests.items()}
    return experiments.load_splits(config, args.data_dir, "test")


def _evaluate_encoder(weights: Any, args: argparse.Namespace) -> dict[str, Any]:
    from data_pipelines import experiments
    from jaxvqa.config import config_from_json
    from jaxvqa.models.experiment import build_task

    if args.questions or args.predictions or args.report:
        raise InputError(
            f"{args.workdir} is a scene encoder; to answer with it, pass it as --encoder"
        )
    config = config_from_json(weights.config)
    task = build_task(config, experiments.load_splits(config, args.data_dir, "test"))
    return task.evaluate(weights.params)


def _line(example: Example, prediction: Prediction, split: str | None) -> str:
    optional = {"program": prediction.program, "error": prediction.error, "split": split}
    record = {"question_index": example.question.question_index, "answer": prediction.answer}
    return json.dumps(record | {k: v for k, v in optional.items() if v is not None}) + "\n"


describe = describe_splits

if __name__ == "__main__":
    cli.run_script("evaluate")
