"""Builds missing data, trains and evaluates: `jaxvqa train --config=nsvqa_3hop`."""

import argparse
from pathlib import Path
from typing import Any

from jaxvqa import cli
from jaxvqa.errors import InputError
from jaxvqa.evaluation.summary import describe_splits


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cli.add_config_flag(parser, required=False)
    parser.add_argument(
        "--init",
        metavar="shipped|WORKDIR",
        help="start from this parser's weights; with --questions, a chart parser needs no --config",
    )
    cli.add_world_flag(parser)
    parser.add_argument("--workdir", type=Path, help="where the run goes (default: workdirs/NAME)")
    cli.add_data_dir_flag(parser)
    given = parser.add_mutually_exclusive_group()
    given.add_argument("--benchmark", type=Path, help="learn from what `split` or `generate` wrote")
    given.add_argument("--questions", type=Path, help="learn from this file of questions")
    parser.add_argument(
        "--scenes", type=Path, help="the scenes of --questions, or for the config to ask about"
    )
    parser.add_argument("--images", type=Path, help="the images of those")
    parser.add_argument(
        "--export", type=cli.OutputFile, help="also write the weights to a safetensors file"
    )
    hosts = parser.add_argument_group("several hosts; run the same command on each")
    hosts.add_argument(
        "--distributed", action="store_true", help="take the processes and their ranks from Slurm"
    )
    hosts.add_argument(
        "--coordinator", metavar="HOST:PORT", help="without Slurm: the address of process 0"
    )
    hosts.add_argument("--num_processes", type=int, help="the number of processes")
    hosts.add_argument("--process_id", type=int, help="the rank of this process, from 0")


def run(args: argparse.Namespace) -> dict[str, Any]:
    from data_pipelines.given_files import use_benchmark, use_files
    from data_pipelines.loading import load_splits
    from jaxvqa.config import find_config, folder_name, load_config
    from jaxvqa.data.chosen_world import with_chosen_world
    from jaxvqa.runs.provenance import input_paths
    from jaxvqa.runs.train import check, check_workdir, train_and_evaluate
    from jaxvqa.storage.outputs import check_outputs
    from jaxvqa.storage.weights import export_weights, load_weights
    from jaxvqa.symbolic.clevr import CLEVR
    from jaxvqa.training import devices
    from jaxvqa.worlds.loading import world_of

    if args.distributed or args.coordinator:  # before a user's config can start JAX
        devices.join(args.coordinator, args.num_processes, args.process_id)
    asked = args.questions or args.benchmark
    overrides = with_chosen_world(args.overrides, args.world, args.scenes, asked)
    if not (args.config or (args.init and asked)):
        raise InputError("pass --config, such as chart:1hop; or --init with --questions")
    source = args.config or "chart"
    config = load_config(source, overrides | ({"init": args.init} if args.init else {}))
    if "task" not in config:
        raise InputError(f"{args.config} is not an experiment; run a sweep with `jaxvqa reproduce`")
    if args.benchmark:
        if args.scenes or args.images:
            raise InputError("a --benchmark has its own scenes and images")
        use_benchmark(config, args.benchmark)
    elif args.questions or args.scenes or args.images:
        use_files(config, args.questions, args.scenes, args.images)
    world = world_of(config) if "data.world" in overrides else CLEVR
    name = (
        config.name
        if world is CLEVR or config.name.endswith("gqa")
        else f"{config.name}_{world.name}"
    )
    name += f"_{args.benchmark.resolve().name}" if args.benchmark else ""
    name += "_fine_tuned" if args.init else ""
    folder = args.workdir or Path("workdirs") / folder_name(name)
    check_outputs([args.export], [find_config(source)[0], *input_paths(config)], folder)
    check_workdir(config, folder)
    check(config)
    splits = load_splits(config, args.data_dir)
    results = train_and_evaluate(config, splits, folder)
    if args.export:
        weights = load_weights(folder)  # ends in a barrier, so every process must load
        if devices.process_part()[0] == 0:
            export_weights(weights, args.export)
    return results | {"workdir": str(folder)}


def describe(result: dict[str, Any]) -> str:
    steps = " and ".join(f"{count} {name}" for name, count in result["steps"].items())
    return (
        f"{describe_splits(result)}\n\n"
        f"{steps} steps in {result['wall_seconds']:.0f} s; saved in {result['workdir']}"
    )


if __name__ == "__main__":
    cli.run_script("train")
