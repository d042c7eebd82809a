"""The concept learner's figures, from answers alone.

    python -m benchmarks.concepts JOB WORK [--data=DIR] [--seeds=3] > results/concepts_JOB.json

For `clevr`, DIR is a CLEVR 1.0 folder; for `easy_vqa`, the `data` folder of that package. The runs
go in WORK, and those that are there already are not repeated.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import jaxvqa
from benchmarks import flat_shapes
from benchmarks.commands import JAXVQA, measure, print_record, trained
from data_pipelines import define_splits
from data_pipelines.scenes.annotated_images import clevr_images
from data_pipelines.splits.generation import generate_about
from jaxvqa import cli
from jaxvqa.models.concepts.task import results_of
from jaxvqa.storage.files import cache_folder, write_json

# Its README lists these, and they are all that is written by hand.
_EASY_VQA = {
    "color": ["red", "green", "blue", "black", "gray", "teal", "brown", "yellow"],
    "shape": ["circle", "rectangle", "triangle"],
}


def clevr(work: Path, seed: str, data: Path) -> dict[str, Any]:
    record = trained(work, "--config=concepts:1hop", seed)
    shown = [(scene, Path(str(path)).read_bytes()) for scene, path in clevr_images(data, "train")]
    strict = define_splits(jaxvqa.load_config("concepts:1hop").data)["test_3hop_strict"]
    usual = define_splits(jaxvqa.load_config("chart:clevr").data)["test"]
    real = {
        f"test_real_{name}": jaxvqa.ExampleList(generate_about(split, lambda: shown))
        for name, split in (("3hop_strict", strict), ("clevr", usual))
    }
    record["splits"] |= results_of(jaxvqa.Perceiver.load(work), real)["splits"]
    return record


def cogent(work: Path, seed: str, data: Path) -> dict[str, Any]:
    runs = {
        "with_prior": ["--config=concepts:cogent"],
        "without_prior": ["--config=concepts:cogent", "--config.model.color_blind=()"],
        "from_scenes": ["--config=concepts:cogent", "--config.from_scenes=True"],
        "siglip_fusion": ["--config=siglip_fusion:cogent"],
    }
    return {name: trained(work / name, *flags, seed) for name, flags in runs.items()}


def flat(work: Path, seed: str, data: Path) -> dict[str, Any]:
    if not (files := work.parent / "flat_shapes").exists():
        flat_shapes.write(files)
    names = {"world": "world.json", "questions": "questions.json", "images": "images"}
    return trained(
        work, "--config=concepts", seed, *(f"--{k}={files / v}" for k, v in names.items())
    )


def easy_vqa(work: Path, seed: str, data: Path) -> dict[str, Any]:
    """The shipped parser's programs teach the encoder, whose scenes then correct the parser."""

    def run(*words: str) -> dict[str, Any]:
        return json.loads(measure([*JAXVQA, *words, "--json"], cache_folder())["output"])

    def files(split: str) -> list[str]:
        return [f"--questions={data}/{split}/questions.json", f"--images={data}/{split}/images"]

    write_json(world := work / "easy_vqa.json", {"attributes": _EASY_VQA})
    encoder, parser, scenes = work / "concepts", work / "parser", work / "scenes.json"
    record = {
        "concepts": trained(encoder, "--config=concepts", f"--world={world}", *files("train"), seed)
    }
    run("perceive", f"--workdir={encoder}", files("train")[1], f"--output={scenes}")
    tuning = ["--init=shipped", f"--world={world}", files("train")[0], f"--scenes={scenes}", seed]
    record["parser"] = trained(parser, *tuning)
    for name, flags in {"shipped": [], "fine_tuned": [f"--workdir={parser}"]}.items():
        record[name] = run("evaluate", f"--encoder={encoder}", *files("test"), *flags)["splits"][
            "questions"
        ]
    return record


def main() -> None:
    jobs = {job.__name__: job for job in (clevr, cogent, flat, easy_vqa)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("work", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    print_record(
        {
            f"seed{n}": jobs[args.job](
                args.work / f"{args.job}{n}", f"--config.seed={n}", args.data
            )
            for n in range(args.seeds)
        }
    )


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
