"""Times the LSTM parser beside the same model in PyTorch, turn by turn in one process.

First it times the main job, so that one record has it beside PyTorch's schedule on the same host.

python -m benchmarks.parser_speed [--beside=OTHER/bin/jaxvqa] > results/parser_speed.json

Both run on a GPU if there is one, and then both multiply in TensorFloat-32.
"""

import argparse
import itertools
import json
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch

from benchmarks.commands import measure, measure_training
from benchmarks.torch_parser import TorchParser
from data_pipelines.loading import load_splits
from jaxvqa import cli
from jaxvqa.config import load_config
from jaxvqa.data.datasets import chunks
from jaxvqa.data.vocabulary import stack
from jaxvqa.models.parsers.families import architecture_for
from jaxvqa.models.parsers.objectives import Reinforce, Supervised
from jaxvqa.models.parsers.parser import Architecture, Parser
from jaxvqa.runs.train import build_task, hardware, versions
from jaxvqa.symbolic.executor import try_execute
from jaxvqa.symbolic.questions import Example
from jaxvqa.training import loop
from jaxvqa.training.devices import Devices
from jaxvqa.training.steps import make_step
from jaxvqa.training.tasks import Phase

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_SEEDS_BESIDE = 1


class Clock:
    def __init__(self) -> None:
        self.times: dict[str, list[float]] = defaultdict(list)

    def __call__(self, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter()
        result = jax.block_until_ready(function(*arguments))
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        self.times[name].append(time.perf_counter() - start)
        return result


class Baseline:
    def __init__(self, architecture: Architecture, params: Any, rate: float) -> None:
        self.architecture, self.model = architecture, TorchParser(params).to(DEVICE)
        self.optimizer = torch.optim.Adam(self.model.parameters(), rate)

    def supervised(self, batch: tuple[np.ndarray, np.ndarray]) -> None:
        words, targets = (_tensor(a[:, : (a != 0).sum(1).max()]).long() for a in batch)
        self._descend(-self.model.log_probs(words, targets).mean())

    def reinforce(self, examples: list[Any], samples: int) -> None:
        repeated = [example for example in examples for _ in range(samples)]
        programs, log_probs = self._generate([e.question.text for e in repeated], sample=True)
        pairs = zip(programs, repeated, strict=True)
        rewards = _tensor([float(try_execute(p, e.scene) == e.question.answer) for p, e in pairs])
        rewards = rewards.reshape(-1, samples)
        advantages = rewards - (rewards.mean(1, keepdim=True) if samples > 1 else 0.9)
        self._descend(-(advantages.flatten() * log_probs).mean())

    def parse(self, texts: list[str]) -> list[Any]:
        with torch.no_grad():
            return [p for some in chunks(texts, 64) for p in self._generate(some, sample=False)[0]]

    def _generate(self, texts: list[str], sample: bool) -> tuple[list[Any], torch.Tensor]:
        words = _tensor(stack([self.architecture.vocabulary.encode(t) for t in texts])).long()
        symbols, log_probs = self.model.generate(words, sample)
        return list(map(self.architecture.abstract.program, symbols.tolist())), log_probs

    def _descend(self, loss: torch.Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()


def _tensor(array: Any) -> torch.Tensor:
    return torch.tensor(array, device=DEVICE)


def race(clock: Clock, phase: Phase, params: Any, rival: Callable, steps: int, every: int) -> Any:
    """Trains for `steps`; every so often the rival takes a step on the same batch."""
    devices = Devices()
    begin, batches = make_step(phase, devices, 0), loop.prefetched(phase.batches(0))

    def step(*arguments: Any) -> Any:
        return jax.block_until_ready(begin(*arguments))

    state = devices.replicate(phase.optimizer.init(params))
    for number in range(steps):
        batch = clock(f"{phase.name} input", next, batches)
        params, state, _, metrics = clock(phase.name, step, params, state, batch, number, {})
        clock.times[f"{phase.name} updates"].append("loss" in metrics)
        if number % every == 0:
            clock(f"torch {phase.name}", rival, batch)
    return params


def main_job(in_memory: bool, beside: str | None) -> dict[str, Any]:
    """Each of five seeds from nothing; and the first ones by the other version, in turn."""
    flags, seeds, others = ["--config=nsvqa_3hop", f"--config.data.in_memory={in_memory}"], [], []
    for seed in range(5):
        with tempfile.TemporaryDirectory() as folder:
            seeded = [*flags, f"--config.seed={seed}"]
            seeds.append(measure_training(Path(folder), "run", *seeded))
            if beside and seed < _SEEDS_BESIDE:
                theirs = [beside, "train", f"--workdir={folder}/other", *seeded]
                others.append(measure(theirs, Path(folder, "cache"))["seconds"])
    exact = [run["splits"]["test_3hop"]["program_accuracy"] for run in seeds]
    each = [run["seconds"] for run in seeds]
    ratio = (
        {"beside_seconds": others, "ratio": sum(others) / sum(each[: len(others)])}
        if beside
        else {}
    )
    return seeds[0] | {"each_seconds": each, "exact_programs": exact, **ratio}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cli.add_data_dir_flag(parser)
    parser.add_argument("--in_memory", action="store_true", help="for a host without TensorFlow")
    parser.add_argument("--beside", help="another version's command, to time its main job too")
    args = parser.parse_args()
    job = main_job(args.in_memory, args.beside)  # before this process claims a GPU's memory
    if (DEVICE == "cpu") != (jax.default_backend() == "cpu"):
        raise SystemExit("only one of JAX and PyTorch sees a GPU; set CUDA_VISIBLE_DEVICES=")
    torch.backends.cuda.matmul.allow_tf32 = True
    config = load_config("nsvqa_3hop", {"data.in_memory": args.in_memory})
    splits = load_splits(config, args.data_dir)
    task = build_task(config, splits)
    architecture = architecture_for(config.model.to_dict(), task.metadata)
    clock = Clock()
    compiling: dict[str, float] = defaultdict(float)

    def note(event: str, duration_secs: float, **_: Any) -> None:
        if event.startswith("/jax/core/compile/") and "trace" not in event:
            compiling[current] += duration_secs

    def timed_rewards(*arguments: Any) -> Any:
        return clock("executor", rewards, *arguments)

    rewards = Reinforce.rewards
    setattr(Reinforce, "rewards", timed_rewards)  # noqa: B010
    params = Devices().replicate(task.init())
    jax.monitoring.register_event_duration_secs_listener(note)
    supervised, reinforce = task.phases
    current = "supervised"
    rival = Baseline(architecture, params, config.supervised.learning_rate)
    params = race(clock, supervised, params, rival.supervised, steps=60, every=3)
    annotated = [example.question for example in itertools.islice(splits["train"], 64)]
    original = Supervised(architecture, annotated, config.supervised).batch(
        list(map(Example, annotated))
    )
    for _ in range(6):
        clock("torch original supervised", rival.supervised, original)
    current = "reinforce"
    rival = Baseline(architecture, params, config.reinforce.learning_rate)
    samples = config.reinforce.samples
    params = race(clock, reinforce, params, lambda batch: rival.reinforce(batch, samples), 60, 6)
    for batch in itertools.islice(splits["train"].batches(64, 0), 6):
        clock("torch original reinforce", rival.reinforce, batch, 1)
    current = "parse"
    ours, rival = Parser(architecture, params), Baseline(architecture, params, 0.0)
    texts = list(dict.fromkeys(example.question.text for example in splits["test_3hop"]))
    for _ in range(4):
        clock("parse", ours.parse, texts)
        clock("torch parse", rival.parse, texts)
    results = summarise(clock, compiling, len(texts)) | {"in_memory": args.in_memory}
    parsed = sum(len({e.question.text for e in splits[name]}) for name in job["splits"])
    parsed += len(job["validation"]) * config.validation_examples
    same = sum(steps * results[name]["torch_seconds"] for name, steps in job["steps"].items())
    same += parsed / len(texts) * results["parse"]["torch_seconds"]
    results["torch_same_steps_seconds"] = same
    results["main_job"] = job | {
        "speedup_with_same_steps": same / job["seconds"],
        "speedup": results["torch_full_schedule_seconds"] / job["seconds"],
    }
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    with jax.default_matmul_precision("highest"):
        if ours.parse(texts) != rival.parse(texts):
            raise SystemExit("the two parsers disagree")
    print(json.dumps(results, indent=2))


def summarise(clock: Clock, compiling: dict[str, float], questions: int) -> dict[str, Any]:
    def mean(name: str) -> float:
        """Without the first call, and without the later ones that compiled a new shape."""
        times = clock.times[name][1:]
        return statistics.mean(t for t in times if t < statistics.median(times) + 1.0)

    results: dict[str, Any] = {
        name: {
            "seconds": mean(name),
            "torch_seconds": mean(f"torch {name}"),
            "speedup": mean(f"torch {name}") / mean(name),
            "compile_seconds": compiling[name],
        }
        for name in ("supervised", "reinforce", "parse")
    }
    for name in ("supervised", "reinforce"):
        results[name]["input_share"] = mean(f"{name} input") / mean(name)
    results["reinforce"]["executor_share"] = mean("executor") / mean("reinforce")
    results["reinforce"]["steps_with_an_update"] = statistics.mean(clock.times["reinforce updates"])
    results["parse"]["questions"] = questions
    original = mean("torch original reinforce")
    results["torch_full_schedule_seconds"] = (
        2000 * mean("torch original supervised") + 5000 * original
    )
    return results | {"versions": versions() | {"torch": torch.__version__}, "hardware": hardware()}


if __name__ == "__main__":
    cli.set_process_defaults()
    jax.config.update("jax_enable_compilation_cache", False)
    main()
