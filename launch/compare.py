"""Sets models side by side: `jaxvqa compare --benchmark=DIR --output=DIR FILE...`."""

import argparse
from pathlib import Path
from typing import Any

import jaxvqa
from jaxvqa import cli
from jaxvqa.comparison.inputs import compared_models
from jaxvqa.comparison.tables import TABLES
from jaxvqa.storage.weights import SHIPPED_PARSER


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", type=Path, nargs="*", help="predictions files or folders, and workdirs"
    )
    parser.add_argument(
        "--benchmark", type=Path, required=True, help="a folder that `generate` wrote"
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
    field = compared_models([*args.models, SHIPPED_PARSER] if args.shipped else args.models)
    models = {"shipped parser" if e.path == SHIPPED_PARSER else e.name: e.path for e in field}
    keys = ("answer_column", "id_column", "split", "strict", "pixels", "encoder", "code", "world")
    options = {key: vars(args)[key] for key in keys}
    return jaxvqa.compare(args.benchmark, models, args.output, **options)


def describe(result: dict[str, Any]) -> str:
    tables = (table(result) for table in TABLES.values())
    texts = [table.text() for table in tables if table.rows]
    if result["files"]:
        texts.append(f"Tables, figures and report.html are in {Path(result['files'][0]).parent}.")
    return "\n\n".join(texts)


if __name__ == "__main__":
    cli.run_script("compare")
