"""Measures a model on its test splits, a benchmark or your files: `jaxvqa evaluate`."""

import argparse
import functools
import json
from pathlib import Path
from typing import Any

import jaxvqa
from jaxvqa import cli
from jaxvqa.data.chosen_world import chosen_world
from jaxvqa.data.user_files import UserFiles
from jaxvqa.errors import InputError
from jaxvqa.evaluation.summary import describe_splits
from jaxvqa.symbolic.clevr import CLEVR

_HUB_OPTIONS = ("revision", "prompt", "max_new_tokens", "processor_options")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cli.add_model_flags(parser)
    cli.add_world_flag(parser)
    asked = parser.add_mutually_exclusive_group()
    asked.add_argument("--benchmark", type=Path, help="a folder that `generate` wrote")
    asked.add_argument("--questions", type=Path, help="a file of questions")
    parser.add_argument("--split", help="one split of --benchmark (default: its test splits)")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--scenes", type=Path, help="answer --questions from these scenes")
    source.add_argument("--images", type=Path, help="answer --questions from this folder's images")
    source.add_argument(
        "--pixels", action="store_true", help="answer from images, not from annotated scenes"
    )
    parser.add_argument(
        "--predictions", type=cli.OutputFile, help="write each answer to this JSON Lines file"
    )
    parser.add_argument(
        "--report", type=cli.OutputFile, help="write an HTML page of examples and traces"
    )
    cli.add_data_dir_flag(parser)
    hub = parser.add_argument_group("a vision-language model, in place of --workdir")
    hub.add_argument("--hub_model", help="a name on the Hugging Face hub, or a folder")
    hub.add_argument("--revision", help="a branch, tag or commit")
    hub.add_argument("--prompt", help="the prompt, in which {question} is the question")
    hub.add_argument("--max_new_tokens", type=int, help="the longest reply (default: 256)")
    hub.add_argument(
        "--processor_options", type=json.loads, metavar="JSON", help="for the processor"
    )


def run(args: argparse.Namespace) -> dict[str, Any]:
    if bool(args.questions) != bool(args.scenes or args.images):
        raise InputError("--questions goes with either --scenes or --images")
    if args.split and not args.benchmark:
        raise InputError("--split goes with --benchmark")
    hub_options = {key: value for key in _HUB_OPTIONS if (value := vars(args)[key]) is not None}
    if args.hub_model:
        return _run_hub_model(args, hub_options)
    if hub_options:
        raise InputError(f"--{min(hub_options)} goes with --hub_model")

    import data_pipelines

    data = args.benchmark or functools.partial(data_pipelines.load_splits, data_dir=args.data_dir)
    if args.questions:
        data = UserFiles(args.questions, args.scenes, args.images)
    keys = ("split", "code", "encoder", "predictions", "report", "world")
    options = {key: vars(args)[key] for key in keys}
    pixels = bool(args.images or args.pixels)
    return jaxvqa.evaluate(
        args.workdir, data, pixels=pixels, draw=data_pipelines.picture, **options
    )


def _run_hub_model(args: argparse.Namespace, options: dict[str, Any]) -> dict[str, Any]:
    from jaxvqa.runs import hub

    if args.workdir or args.code or args.encoder or args.report:
        raise InputError(
            "--hub_model takes no --workdir, --code or --encoder; see `compare` for a --report"
        )
    model = jaxvqa.HubModel(args.hub_model, **options)
    path = args.predictions or Path(f"{Path(args.hub_model).resolve().name}.jsonl")
    if args.benchmark:
        return jaxvqa.evaluate_hub_model(model, args.benchmark, path, args.split)
    if not args.images:
        raise InputError("--hub_model needs a --benchmark, or --questions and --images")
    world = chosen_world(args.world, questions=[args.questions]) or CLEVR
    read = functools.partial(jaxvqa.read_examples, args.questions, images=args.images, world=world)
    return hub.run(model, {"questions": read}, path, world)


def describe(result: dict[str, Any]) -> str:
    if "revision" not in result:
        return describe_splits(result)
    return (
        f"{describe_splits(result)}\n\n"
        f"The replies of {result['model']} at {result['revision']} are in {result['predictions']}."
    )


if __name__ == "__main__":
    cli.run_script("evaluate")
