"""Measures a checkpoint on its test splits or on your files: `jaxvqa evaluate --workdir=DIR`."""

import argparse
import functools
from pathlib import Path
from typing import Any

import jaxvqa
from jaxvqa import cli
from jaxvqa.errors import InputError
from jaxvqa.evaluation.summary import describe_splits
from jaxvqa.storage.files import refuse_overwrite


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
        refuse_overwrite(output, [args.questions, args.scenes, args.workdir, args.code])

    import data_pipelines

    data: Any = functools.partial(data_pipelines.load_splits, data_dir=args.data_dir)
    if args.questions:
        data = jaxvqa.read_examples(args.questions, args.scenes, args.images)
    options = {key: vars(args)[key] for key in ("code", "encoder", "predictions", "report")}
    pixels = bool(args.images or args.pixels)
    return jaxvqa.evaluate(
        args.workdir, data, pixels=pixels, draw=data_pipelines.picture, **options
    )


describe = describe_splits

if __name__ == "__main__":
    cli.run_script("evaluate")
