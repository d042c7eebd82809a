"""Trains the LSTM parser with the original's conventions, to see which its results depend on.

    python -m benchmarks.lstm_conventions results/lstm_conventions.jsonl CONFIG [CONFIG ...]

The original reads other words than ours does, and emits a program from its last token to its
first. Each run adds a line to the file, and runs that it already holds are skipped.
"""

import argparse
import dataclasses
import functools
import itertools
import json
import multiprocessing
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from flax import nnx

from benchmarks.lstm_errors import fitting, held_out_on_any_scene
from data_pipelines import define_splits, generate
from jaxvqa import Example, ExampleList, Parser, cli, load_config, train_and_evaluate
from jaxvqa.evaluation.sweeps import Record, read_records
from jaxvqa.models.lstm_parser import LstmParser
from jaxvqa.parser import NETWORKS
from jaxvqa.symbolic.programs import Tokens

CONVENTIONS = ("none", "words", "order", "words+order")


class Job(NamedTuple):
    seed: int
    config: str
    conventions: str


class BackwardsParser(LstmParser):
    """Emits CLEVR's prefix form, which begins with `count` and the last hop."""

    def target(self, program: Tokens, words: int) -> np.ndarray:
        return super().target(program[::-1], words)

    def program(self, actions: Sequence[int]) -> Tokens:
        return super().program(actions)[::-1]


def _backwards(
    words: int, model: Mapping[str, Any], seen: Mapping[str, Any], rngs: nnx.Rngs
) -> BackwardsParser:
    sizes = (model["embedding"], model["width"], model["layers"])
    return BackwardsParser(words, seen["tokens"], seen["longest_program"], *sizes, rngs)


NETWORKS["lstm_backwards"] = _backwards


def in_original_words(example: Example) -> Example:
    """No "." or "?", a mark at either end, and capitals that make a word another word."""
    text = re.sub(r"\b(?=[A-Z])", "_", re.sub(r"[.?]", "", example.question.text))
    question = dataclasses.replace(example.question, text=f"__start {text} __end")
    return dataclasses.replace(example, question=question)


@functools.cache
def _examples(name: str) -> dict[str, list[Example]]:
    config = load_config(name, {"data.strict_test_hops": (1, 2, 3)})
    config.data.val_size = config.validation_examples
    splits = define_splits(config.data)
    if config.data.held_out:
        splits["test_held_out_any_scene"] = held_out_on_any_scene(splits)
    return {key: list(generate(split, cli.cache_folder())) for key, split in splits.items()}


def run(job: Job) -> Record:
    config = load_config(job.config, {"seed": job.seed, "checkpoint_every": 10_000})
    if "order" in job.conventions:
        config.model.name = "lstm_backwards"
    splits = _examples(job.config)
    if "words" in job.conventions:
        splits = {name: list(map(in_original_words, split)) for name, split in splits.items()}
    with tempfile.TemporaryDirectory() as workdir:
        datasets = {name: ExampleList(split) for name, split in splits.items()}
        results = train_and_evaluate(config, datasets, workdir)
        parser = Parser.load(workdir)
    for name, metrics in results["splits"].items():
        metrics |= fitting(parser, splits[name], config.data.hops[0])
    return {"config": job.config, "overrides": {"conventions": job.conventions}, **results}


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("records", type=Path)
    flags.add_argument("configs", nargs="+")
    flags.add_argument("--conventions", nargs="+", choices=CONVENTIONS, default=CONVENTIONS)
    flags.add_argument("--seeds", type=int, default=5)
    flags.add_argument("--processes", type=int, default=1, help="they share the device")
    args = flags.parse_args()
    records = read_records(args.records) if args.records.exists() else []
    done = {Job(r["seed"], r["config"], r["overrides"]["conventions"]) for r in records}
    wanted = itertools.product(range(args.seeds), args.configs, args.conventions)
    jobs = [job for job in itertools.starmap(Job, wanted) if job not in done]
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(args.processes, context, cli.set_process_defaults) as pool:
        for finished in as_completed([pool.submit(run, job) for job in jobs]):
            with args.records.open("a", encoding="utf-8") as file:
                print(json.dumps(finished.result()), file=file)


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
