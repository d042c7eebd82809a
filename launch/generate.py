"""Writes a benchmark for use elsewhere: `jaxvqa generate --config=nsvqa_3hop --output=DIR`."""

import argparse
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from data_pipelines.export.benchmark import Benchmark, export
from data_pipelines.export.card import summary_table
from data_pipelines.export.folder import FORMATS
from data_pipelines.loading import CLEVR_IMAGE_SIZE
from jaxvqa import cli
from jaxvqa.config import load_config
from jaxvqa.data.chosen_world import with_chosen_world
from jaxvqa.errors import InputError
from jaxvqa.worlds.loading import world_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cli.add_config_flag(parser)
    cli.add_world_flag(parser)
    parser.add_argument("--output", type=Path, required=True, help="a new or empty folder")
    parser.add_argument("--format", choices=FORMATS, default="clevr", help="(default: %(default)s)")
    parser.add_argument(
        "--splits",
        default="",
        help='comma-separated names; "test" is every test split (default: all)',
    )
    parser.add_argument("--templates", help="a file or folder of CLEVR question templates")
    parser.add_argument("--scenes", type=Path, help="ask about the scenes of this file")
    parser.add_argument(
        "--undivided",
        action="store_true",
        help="use all of --scenes, and keep none for other splits",
    )
    pictures = parser.add_mutually_exclusive_group()
    pictures.add_argument("--images", type=Path, help="the images of --scenes")
    pictures.add_argument("--no_images", action="store_true", help="write no images or masks")
    cli.add_data_dir_flag(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    if (args.images or args.undivided) and not args.scenes:
        raise InputError("--images needs the --scenes that they show, and so does --undivided")
    config = load_config(args.config, with_chosen_world(args.overrides, args.world, args.scenes))
    splits = args.splits.replace(",", " ").split()
    benchmark = Benchmark(
        config.name,
        _data(config, args),
        args.format,
        splits,
        args.scenes,
        args.images,
        args.undivided,
    )
    manifest = export(benchmark, args.output, args.data_dir)
    return {
        "output": str(args.output),
        **{key: manifest[key] for key in ("name", "layout", "seed", "splits")},
        "files": len(manifest["files"]),
    }


def _data(config: ConfigDict, args: argparse.Namespace) -> ConfigDict:
    if "family" not in config.get("data", {}):
        raise InputError(f"the config {config.name} defines no questions to generate")
    data = config.data
    data.image_size = () if args.no_images else data.image_size or CLEVR_IMAGE_SIZE
    if args.scenes:
        data.clevr = ""
    # Nothing is trained here, so the data is all that a seed could mean.
    if "seed" in args.overrides and "data.seed" not in args.overrides:
        data.seed = config.seed
    if args.templates:
        data.templates = args.templates
        # The paper's configs allow colour and shape only, which would mute half of a template.
        if "data.attributes" not in args.overrides:
            data.attributes = tuple(world_of(config).attributes)
    return data


def describe(result: dict[str, Any]) -> str:
    table = summary_table(result["splits"]).text()
    return f"{table}\n\nWrote {result['output']}; its README.md says how to use it."


if __name__ == "__main__":
    cli.run_script("generate")
