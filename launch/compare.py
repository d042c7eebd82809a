"""Sets models side by side: `jaxvqa compare --benchmark=DIR --output=DIR NAME=FILE...`."""

import argparse
from pathlib import Path
from typing import Any

import jaxvqa
from jaxvqa import cli
from jaxvqa.comparison.tables import CAPTIONS, TABLES
from jaxvqa.scoring.scorer import ReadOptions
from jaxvqa.storage.weights import SHIPPED_PARSER


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models",
        nargs="*",
        metavar="[NAME=]FILE",
        help="predictions files or folders, and workdirs; those of one name are a model's seeds",
    )
    parser.add_argument(
        "--questions",
        "--benchmark",
        type=Path,
        help="questions with their answers, or a benchmark's folder (default: those that the "
        "first predictions hold)",
    )
    parser.add_argument("--scenes", type=Path, help="those of --questions, to diagnose errors")
    parser.add_argument("--images", type=Path, help="those of --questions, to show in the report")
    parser.add_argument(
        "--reference",
        metavar="SPLIT",
        help="what gaps are measured from (default: test_iid, or the trained hop count's split)",
    )
    parser.add_argument(
        "--held_out",
        action="append",
        default=[],
        metavar="PATTERN",
        help="to break the results down by; may be repeated (default: the benchmark's)",
    )
    parser.add_argument("--output", type=Path, help="a folder for tables, figures and a report")
    cli.add_reading_flags(parser)
    cli.add_world_flag(parser)
    ours = parser.add_argument_group("checkpoints")
    ours.add_argument("--shipped", action="store_true", help="add the shipped parser")
    ours.add_argument("--pixels", action="store_true", help="have parsers answer from the images")
    ours.add_argument("--encoder", type=Path, help="a trained scene encoder, for --pixels")
    ours.add_argument("--code", type=Path, help="the file that defines your own network")


def run(args: argparse.Namespace) -> dict[str, Any]:
    models = [*args.models, f"shipped parser={SHIPPED_PARSER}"] if args.shipped else args.models
    keys = ["scenes", "images", "reference", "held_out", "world", "pixels", "encoder", "code"]
    options = {key: vars(args)[key] for key in (*keys, *ReadOptions._fields)}
    return jaxvqa.compare(args.questions, models, args.output, **options)


def describe(result: dict[str, Any]) -> str:
    tables = {name: table(result) for name, table in TABLES.items()}
    texts = [f"{CAPTIONS[name]}:\n{table.text()}" for name, table in tables.items() if table.rows]
    models = result["models"].items()
    if any(model["seeds"] > 1 for _, model in models):
        texts.append("± is the standard deviation between seeds.")
    for name, model in models:
        if unanswered := model["unanswered_splits"]:
            texts.append(f"{name} has no predictions for {', '.join(unanswered)}.")
    if len(result["splits"]) > 1 and not tables["gaps"].rows:
        texts.append("For gaps, name the split that is like training with --reference.")
    wrong = sum(split["wrong"] for _, model in models for split in model["splits"].values())
    if wrong and not tables["diagnosis"].rows:
        texts.append("The wrong answers are not diagnosed, which takes scenes and programs.")
    if result["files"]:
        texts.append(f"Tables, figures and report.html are in {Path(result['files'][0]).parent}.")
    return "\n\n".join(texts)


if __name__ == "__main__":
    cli.run_script("compare")
