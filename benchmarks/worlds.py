"""Made-up worlds: what a large one costs beside CLEVR's, and whether one hop teaches three in them.

python -m benchmarks.worlds > results/worlds.json
"""

import dataclasses
import itertools
import random
import tempfile
import time
import tracemalloc
from pathlib import Path
from typing import Any

import data_pipelines
import jaxvqa
from benchmarks.commands import print_record
from jaxvqa import cli

QUESTIONS, REPEATS = 2000, 3
CONFIGS = ("chart:3hop", "chart:order", "chart:clevr")
SHAPES = ((2, 6), (4, 12), (8, 50))  # attributes, and values of each
SEEDS = (0, 1, 2)


def made_up(attributes: int, values: int, seed: int) -> jaxvqa.World:
    """With nonsense words, of which a fifth are two words long and a fifth have a synonym."""
    rng = random.Random(seed)
    syllables = list(map("".join, itertools.product("bdfgklmnprtvz", "aeiou")))
    pool = list(map("".join, itertools.product(syllables, syllables, "bdgkmt")))
    words = iter(rng.sample(pool, 3 * attributes * (values + 1)))

    def name() -> str:
        return " ".join(itertools.islice(words, 2 if rng.random() < 0.2 else 1))

    table = {next(words): [name() for _ in range(values)] for _ in range(attributes)}
    synonyms = {value: [name()] for each in table.values() for value in each if rng.random() < 0.2}
    nouns = [*table.values()][-1]
    categories = {next(words): nouns[start::3] for start in range(2)}
    relations = jaxvqa.load_world("clevr").relations
    return jaxvqa.World(table, relations, synonyms, categories, name=f"{attributes}x{values}")


def cost(config: str, world: jaxvqa.World) -> dict[str, float]:
    """For each question, with its scene. A scene is new to the executor each time."""
    data = jaxvqa.load_config(config, {"data.world": world, "data.train_size": QUESTIONS}).data
    split, generating, executing = data_pipelines.define_splits(data)["train"], [], []
    for _ in range(REPEATS):
        start = time.process_time()
        examples = list(data_pipelines.generate(split, Path()))
        generating.append(time.process_time() - start)
        asked = [(e.question.program, dataclasses.replace(e.scene)) for e in examples if e.scene]
        start = time.process_time()
        for program, scene in asked:
            jaxvqa.execute(program or (), scene)
        executing.append(time.process_time() - start)
    tracemalloc.start()
    examples = list(data_pipelines.generate(split, Path()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "generate_ms": 1e3 * min(generating) / QUESTIONS,
        "execute_ms": 1e3 * min(executing) / QUESTIONS,
        "kilobytes": peak / 1e3 / QUESTIONS,
    }


def beside_clevr(config: str) -> dict[str, Any]:
    clevr, large = cost(config, jaxvqa.load_world("clevr")), cost(config, made_up(8, 50, 0))
    return {
        "clevr": clevr,
        "large": large,
        "ratio": {key: large[key] / clevr[key] for key in clevr},
    }


def three_hops(world: jaxvqa.World, seed: int) -> dict[str, Any]:
    tests = {"data.test_hops": (3,), "data.strict_test_hops": ()}
    config = jaxvqa.load_config("chart:1hop", tests | {"data.world": world, "seed": seed})
    with tempfile.TemporaryDirectory() as workdir:
        results = jaxvqa.train_and_evaluate(config, data_pipelines.load_splits(config), workdir)
    return results["splits"]["test_3hop"]


def main() -> None:
    costs = {config: beside_clevr(config) for config in CONFIGS}
    learned = {
        f"{a}x{v}": {f"seed{seed}": three_hops(made_up(a, v, seed), seed) for seed in SEEDS}
        for a, v in SHAPES
    }
    print_record({"cost": costs, "three_hops": learned})


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
