"""Divides your questions: `jaxvqa split --questions=F --held_out=PATTERN --output=DIR`."""

import argparse
from pathlib import Path
from typing import Any

from data_pipelines.division.assignment import Definition
from data_pipelines.division.benchmark import divide_files
from data_pipelines.export.card import division_tables, summary_table
from data_pipelines.export.folder import FORMATS
from jaxvqa import cli
from jaxvqa.data.chosen_world import chosen_world
from jaxvqa.data.user_files import UserFiles
from jaxvqa.symbolic.clevr import CLEVR


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--questions", type=Path, required=True, help="questions with programs and answers"
    )
    parser.add_argument("--scenes", type=Path, help="their scenes, to copy into the benchmark")
    parser.add_argument("--images", type=Path, help="their images, to copy into the benchmark")
    cli.add_world_flag(parser)
    rule = parser.add_mutually_exclusive_group(required=True)
    rule.add_argument(
        "--held_out",
        action="append",
        metavar="PATTERN",
        help='what training must lack, such as a description, "union > same_*", "depth >= 3" or '
        '"length >= 12"; may be repeated',
    )
    rule.add_argument(
        "--divergent", action="store_true", help="make the test's compounds unlike training's"
    )
    parser.add_argument("--output", type=Path, required=True, help="a new or empty folder")
    parser.add_argument("--format", choices=FORMATS, default="clevr", help="(default: %(default)s)")
    for name in ("val", "test"):
        parser.add_argument(
            f"--{name}_share",
            type=float,
            default=getattr(Definition, f"{name}_share"),
            help="of the images (default: %(default)s)",
        )
    parser.add_argument("--seed", type=int, default=Definition.seed, help="(default: %(default)s)")


def run(args: argparse.Namespace) -> dict[str, Any]:
    definition = Definition(args.held_out or [], args.val_share, args.test_share, args.seed)
    world = chosen_world(args.world, [args.scenes], [args.questions]) or CLEVR
    files = UserFiles(args.questions, args.scenes, args.images)
    manifest = divide_files(files, definition, args.output, world, args.format)
    return {
        "output": str(args.output),
        **{key: manifest[key] for key in ("name", "layout", "seed", "splits")},
        "files": len(manifest["files"]),
        "held_out": definition.held_out,
        **manifest["division"],
    }


def describe(result: dict[str, Any]) -> str:
    tables = [summary_table(result["splits"]), *division_tables(result)]
    wrote = f"Wrote {result['output']}; its README.md says how to use it."
    return "\n\n".join([*(table.text() for table in tables), wrote])


if __name__ == "__main__":
    cli.run_script("split")
