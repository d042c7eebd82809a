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

_LOCAL = ("revision", "processor_options")
_SERVED = ("endpoint", "request_options", "concurrency", "retries", "timeout")
_EITHER = ("prompt", "max_new_tokens")
_PROMPTING = ("shots", "seed", "scene_as_text")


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
    _add_language_model_flags(parser)


def _add_language_model_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a language model, in place of --workdir").add_argument
    add("--hub_model", help="a name on the Hugging Face hub or at --endpoint, or a folder")
    add("--prompt", help="the prompt, in which {question} is the question")
    add("--max_new_tokens", type=int, help="the longest reply (default: 256)")
    add("--shots", type=int, help="show so many solved examples from the training split")
    add("--seed", type=int, help="which examples those are (default: 0)")
    add(
        "--scene_as_text",
        action="store_true",
        default=None,
        help="show the scene in words, in place of its image",
    )
    add = parser.add_argument_group("one that runs here").add_argument
    add("--revision", help="a branch, tag or commit")
    add("--processor_options", type=json.loads, metavar="JSON", help="for the processor")
    add = parser.add_argument_group("one behind a server; its key is OPENAI_API_KEY").add_argument
    add("--endpoint", metavar="URL", help="an OpenAI-compatible one, as http://localhost:8000/v1")
    add("--request_options", type=json.loads, metavar="JSON", help="fields of each request")
    add("--concurrency", type=int, help="requests at once (default: 8)")
    add("--retries", type=int, help="repeats of a call that fails (default: 4)")
    add("--timeout", type=float, help="seconds to wait for each reply (default: 600)")


def run(args: argparse.Namespace) -> dict[str, Any]:
    if (args.scenes or args.images) and not args.questions:
        raise InputError("--scenes and --images go with --questions")
    if args.split and not args.benchmark:
        raise InputError("--split goes with --benchmark")
    if args.hub_model:
        return _run_hub_model(args)
    for flag in _given(args, *_SERVED, *_LOCAL, *_EITHER, *_PROMPTING):
        raise InputError(f"--{flag} goes with --hub_model")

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


def _given(args: argparse.Namespace, *flags: str) -> dict[str, Any]:
    return {flag: value for flag in flags if (value := vars(args)[flag]) is not None}


def _run_hub_model(args: argparse.Namespace) -> dict[str, Any]:
    from jaxvqa.runs import hub

    if args.workdir or args.code or args.encoder or args.report:
        raise InputError(
            "--hub_model takes no --workdir, --code or --encoder; see `compare` for a --report"
        )
    if args.seed is not None and args.shots is None:
        raise InputError("--seed goes with --shots")
    if args.pixels and args.scene_as_text:
        raise InputError("--scene_as_text shows no image, so it does not go with --pixels")
    model = _language_model(args)
    path = args.predictions or Path(f"{Path(args.hub_model).resolve().name}.jsonl")
    if args.benchmark:
        prompting = _given(args, *_PROMPTING)
        return jaxvqa.evaluate_hub_model(model, args.benchmark, path, args.split, **prompting)
    if args.shots:
        raise InputError("--shots needs a --benchmark; `jaxvqa split` makes one of your files")
    if not (args.scenes if args.scene_as_text else args.images):
        raise InputError(
            "--hub_model needs a --benchmark; or --questions, with --images or with --scenes and "
            "--scene_as_text"
        )
    world = chosen_world(args.world, [args.scenes], [args.questions]) or CLEVR
    read = functools.partial(jaxvqa.read_examples, args.questions, args.scenes, args.images, world)
    return hub.run(model, {"questions": read}, path, world, scene_as_text=bool(args.scene_as_text))


def _language_model(args: argparse.Namespace) -> "jaxvqa.HubModel | jaxvqa.EndpointModel":
    if args.endpoint is None:
        for flag in _given(args, *_SERVED):
            raise InputError(f"--{flag} goes with --endpoint")
        return jaxvqa.HubModel(args.hub_model, **_given(args, *_LOCAL, *_EITHER))
    for flag in _given(args, *_LOCAL):
        raise InputError(
            f"--{flag} is for a model that runs here; with --endpoint, tell the server"
        )
    return jaxvqa.EndpointModel(args.hub_model, **_given(args, *_SERVED, *_EITHER))


def describe(result: dict[str, Any]) -> str:
    if not (where := result.get("revision") or result.get("endpoint")):
        return describe_splits(result)
    shots = f", with --shots={result['shots']}," if result["shots"] else ""
    return (
        f"{describe_splits(result)}\n\n"
        f"The replies of {result['model']} at {where}{shots} are in {result['predictions']}."
    )


if __name__ == "__main__":
    cli.run_script("evaluate")
