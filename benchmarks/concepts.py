"""The concept learner's figures.

    python -m benchmarks.concepts JOB WORK [--data=DIR] [--seeds=3] > results/concepts_JOB.json

For `clevr`, DIR is a CLEVR 1.0 folder; for `easy_vqa`, the `data` folder of that package. Each
seed's runs and record go in WORK, and those that are there already are not repeated. So run `speed`
first: it trains `clevr`'s first seed, from an empty cache.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import jaxvqa
from benchmarks import flat_shapes
from benchmarks.commands import JAXVQA, measure, measure_training, print_record, trained
from data_pipelines import define_splits, load_splits
from data_pipelines.scenes.annotated_images import clevr_images
from data_pipelines.splits.generation import generate_about
from jaxvqa import cli
from jaxvqa.models.concepts.perceiver import ConceptPerceiver
from jaxvqa.models.concepts.task import results_of
from jaxvqa.storage.files import cache_folder, read_json, write_json
from jaxvqa.storage.weights import load_weights
from jaxvqa.symbolic.clevr import CLEVR

# Its README lists these, and they are all that is written by hand.
_EASY_VQA = {
    "color": ["red", "green", "blue", "black", "gray", "teal", "brown", "yellow"],
    "shape": ["circle", "rectangle", "triangle"],
}
_SHORT = ("--config.grid.steps=1000", "--config.readings.steps=1000")


def _output(*words: str) -> dict[str, Any]:
    return json.loads(measure([*JAXVQA, *words, "--json"], cache_folder())["output"])


def speed(work: Path) -> dict[str, Any]:
    if (folder := work / "clevr0").exists():
        raise SystemExit(f"{folder} is there already, so its training cannot be timed")
    run = measure_training(folder, "concepts", "--config=concepts:1hop")
    return {key: run[key] for key in ("seconds", "cpu_seconds", "peak_gb", "steps")} | {"seed": 0}


def clevr(work: Path, seed: str, data: Path) -> dict[str, Any]:
    """Also on real images, which alternate between the halves; and under the chart parser."""
    record = trained(encoder := work / "concepts", "--config=concepts:1hop", seed)
    shown = [(scene, Path(str(path)).read_bytes()) for scene, path in clevr_images(data, "train")]
    asked = {
        "3hop_strict": define_splits(jaxvqa.load_config("concepts:1hop").data)["test_3hop_strict"],
        "clevr": define_splits(jaxvqa.load_config("chart:clevr").data)["test"],
    }
    for half, images in {"tuning": shown[::2], "reporting": shown[1::2]}.items():
        tests = {
            f"test_{name}": jaxvqa.ExampleList(generate_about(split, images.copy))
            for name, split in asked.items()
        }
        record[half] = results_of(jaxvqa.Perceiver.load(encoder), tests)["splits"]
    trained(parser := work / "chart", "--config=chart:1hop", seed)
    both = _output("evaluate", f"--workdir={parser}", "--pixels", f"--encoder={encoder}")
    return record | {"with_chart_parser": both["splits"]}


def cogent(work: Path, seed: str, data: Path) -> dict[str, Any]:
    return _with_and_without_prior(work / "answers", seed)


def cogent_scenes(work: Path, seed: str, data: Path) -> dict[str, Any]:
    return _with_and_without_prior(work, seed, "--config.from_scenes=True")


def _with_and_without_prior(workdir: Path, *flags: str) -> dict[str, Any]:
    """Nothing else learns from the grey inspector, so the same weights serve without it."""
    record, weights = trained(workdir, "--config=concepts:cogent", *flags), load_weights(workdir)
    model = weights.config["model"] | {"color_blind": ()}
    sighted = {k: array for k, array in weights.params.items() if not k.startswith("grey.")}
    perceiver = ConceptPerceiver(model, weights.metadata, CLEVR).using(sighted)
    tests = load_splits(jaxvqa.load_config("concepts:cogent"), prefix="test")
    return record | {"without_prior": results_of(perceiver, tests)["splits"]}


def cogent_fusion(work: Path, seed: str, data: Path) -> dict[str, Any]:
    """On the concept learner's pictures and tests, with about one question a picture."""
    sizes = ("image_size=240,160", "train_size=5000", "val_size=500")
    flags = (f"--config.data.{each}" for each in sizes)
    return trained(work, "--config=siglip_fusion:cogent", *flags, seed)


def flat(work: Path, seed: str, data: Path) -> dict[str, Any]:
    if not (files := work.parent / "flat_shapes").exists():
        flat_shapes.write(files)
    names = {"world": "world.json", "questions": "questions.json", "images": "images"}
    given = (f"--{flag}={files / name}" for flag, name in names.items())
    return trained(work, "--config=concepts", *given, *_SHORT, seed)


def easy_vqa(work: Path, seed: str, data: Path) -> dict[str, Any]:
    """The shipped parser's programs teach the encoder, whose scenes then correct the parser."""
    train, test = (
        [f"--questions={data}/{split}/questions.json", f"--images={data}/{split}/images"]
        for split in ("train", "test")
    )
    write_json(world := work / "easy_vqa.json", {"attributes": _EASY_VQA})
    encoder, parser, scenes = work / "concepts", work / "parser", work / "scenes.json"
    flags = [f"--world={world}", seed]
    record = {"concepts": trained(encoder, "--config=concepts", *train, *_SHORT, *flags)}
    if not scenes.exists():
        _output("perceive", f"--workdir={encoder}", train[1], f"--output={scenes}")
    record["parser"] = trained(parser, "--init=shipped", train[0], f"--scenes={scenes}", *flags)
    for name, which in {"shipped": [], "fine_tuned": [f"--workdir={parser}"]}.items():
        answered = _output("evaluate", f"--encoder={encoder}", *test, *which)
        record[name] = answered["splits"]["questions"]
    return record


_JOBS = (clevr, cogent, cogent_scenes, cogent_fusion, flat, easy_vqa)


def main() -> None:
    jobs = {job.__name__: job for job in _JOBS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["speed", *jobs])
    parser.add_argument("work", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()

    def run(seed: int) -> dict[str, Any]:
        work = args.work / f"{args.job}{seed}"
        if not (kept := work.with_suffix(".json")).exists():
            write_json(kept, jobs[args.job](work, f"--config.seed={seed}", args.data))
        return read_json(kept)

    if args.job == "speed":
        print_record(speed(args.work))
    else:
        print_record({f"seed{seed}": run(seed) for seed in range(args.seeds)})


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
