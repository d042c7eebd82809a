"""Writes a config's splits as a benchmark for use outside this project."""

import dataclasses
import os
import re
import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tqdm
from ml_collections import ConfigDict

import jaxvqa
from data_pipelines.export.card import dataset_card
from data_pipelines.export.harnesses import write_lmms_task, write_vlmevalkit_table
from data_pipelines.export.layout import Layout
from data_pipelines.export.scenes import divide_scenes, items_about, split_items
from data_pipelines.questions.template_files import read_templates, template_files
from data_pipelines.scenes.sources import check_drawable
from data_pipelines.splits.definition import define_splits
from data_pipelines.splits.generation import check_satisfiable
from data_pipelines.splits.split import GENERATOR_VERSION, GRAMMARS, Split
from jaxvqa.config import as_json
from jaxvqa.data.benchmarks import WORLD_FILE
from jaxvqa.errors import InputError, did_you_mean, os_errors
from jaxvqa.storage.files import atomic_path, file_digest, write_json, write_text
from jaxvqa.storage.formats import FORMAT_VERSION
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.loading import world_of

FORMATS = ("clevr", "parquet")
_QUESTIONS_PER_SCENE = 10  # as in CLEVR


@dataclasses.dataclass(frozen=True)
class Benchmark:
    """What to write. It has images if `data.image_size` is set."""

    name: str
    data: ConfigDict
    format: str = "clevr"
    splits: Sequence[str] = ()  # names, or "test" for every test split; () for all
    scenes: Path | None = None  # a CLEVR scenes file, in place of the config's scenes
    images: Path | None = None  # the pictures of those scenes, in place of rendered ones
    undivided: bool = False  # whether all of those scenes are for the splits being written


def export(benchmark: Benchmark, output: Path, data_dir: Path) -> dict[str, Any]:
    """Writes the folder `output`, whole or not at all, and returns its manifest."""
    output = output.resolve()
    _check_output(output)
    splits = _chosen(define_splits(benchmark.data), benchmark.splits)
    world = world_of({"data": benchmark.data})
    if benchmark.data.image_size and not benchmark.images:
        check_drawable(world)
    given = divide_scenes(benchmark.scenes, splits, benchmark.undivided) if benchmark.scenes else {}
    manifest = _provenance(benchmark, splits, world)
    if not given:
        check_satisfiable(splits)
    info = {key: manifest[key] for key in ("generator", "version", "name", "seed")}
    with atomic_path(output) as root:
        for name, split in splits.items():
            layout = Layout(root, name, world)
            if given:
                items = items_about(split, given[name], benchmark.images)
            else:
                items = split_items(name, split, data_dir)
            try:
                with tqdm.tqdm(items, name, split.size, mininterval=1) as progress:
                    manifest["splits"][name] = summary = layout.write(progress, info)
            except InputError as error:
                lacking = isinstance(error.__cause__, FileNotFoundError) or benchmark.images
                no_image = lacking and split.scenes.image_size
                hint = "; --no_images needs no pictures" if no_image else ""
                raise InputError(f"split {name}: {error}{hint}") from None
            _warn_if_crowded(name, summary)
            _convert(layout, manifest["name"], benchmark.format)
        if world is not CLEVR:
            write_json(root / WORLD_FILE, world.to_json())
        write_text(root / "README.md", dataset_card(root, manifest))
        files = sorted(path for path in root.rglob("*") if path.is_file())
        manifest["files"] = {path.relative_to(root).as_posix(): file_digest(path) for path in files}
        write_json(root / "manifest.json", manifest)
    _warn_if_guessable(splits, manifest["splits"])
    return manifest


def _check_output(output: Path) -> None:
    with os_errors(f"cannot write {output}"):
        if output.exists() and not (output.is_dir() and not any(output.iterdir())):
            raise InputError(f"{output} exists and is not an empty folder; choose another --output")
        if output == Path.cwd() or os.path.ismount(output):
            raise InputError(f"{output} cannot be replaced in one step; name a folder inside it")


def _chosen(splits: dict[str, Split], wanted: Sequence[str]) -> dict[str, Split]:
    for word in wanted:
        if word != "test" and word not in splits:
            hint = did_you_mean(word, splits)
            raise InputError(f"no split {word!r}{hint}; the config has {', '.join(splits)}")
    chosen = {
        name: split
        for name, split in splits.items()
        if not wanted or name in wanted or split.scenes.sampler.partition in wanted
    }
    if not chosen:
        raise InputError("the config has no test split; set data.test_hops")
    if "train" in chosen and chosen["train"].family in GRAMMARS:
        raise InputError("many everyday training questions have no answer; pass --splits=val,test")
    return chosen


def _provenance(benchmark: Benchmark, splits: dict[str, Split], world: World) -> dict[str, Any]:
    data = benchmark.data
    if benchmark.scenes:
        inputs = [benchmark.scenes]
    else:
        inputs = [path for split in splits.values() for path in split.scenes.files()]
    for templates in dict.fromkeys(split.templates for split in splits.values() if split.templates):
        read_templates(templates, world)  # their fault is not the first split's
        inputs += template_files(templates)
    return {
        "format": FORMAT_VERSION,
        "generator": "jaxvqa",
        "version": jaxvqa.__version__,
        "generator_version": GENERATOR_VERSION,
        # It becomes part of file names and of the harnesses' task names.
        "name": re.sub(r"\W+", "_", benchmark.name, flags=re.ASCII),
        "layout": benchmark.format,
        "seed": data.seed,
        "data": as_json(data.to_dict()),
        "inputs": {str(path): file_digest(path) for path in inputs},
        "splits": {},
    }


def _warn_if_crowded(name: str, summary: dict[str, Any]) -> None:
    if summary["questions"] > _QUESTIONS_PER_SCENE * summary["scenes"]:
        warnings.warn(
            f"split {name} has {summary['questions']} questions about only {summary['scenes']} "
            "scenes, so some may repeat; lower its size, or write fewer splits with --splits",
            stacklevel=3,
        )


def _warn_if_guessable(splits: dict[str, Split], summaries: dict[str, Any]) -> None:
    if names := [name for name, s in splits.items() if s.templates and not s.rules.balanced]:
        name = max(names, key=lambda each: summaries[each]["questions"])
        warnings.warn(
            "the answers are not balanced: always giving each template's most common answer "
            f"scores {summaries[name]['majority_by_template']:.0%} on {name}. "
            "Pass --config.data.balanced=True to even them out",
            stacklevel=3,
        )


def _convert(layout: Layout, benchmark: str, format: str) -> None:
    parquet = []
    if format == "parquet":
        from data_pipelines.export.parquet import write_parquet

        parquet = write_parquet(layout)
    if layout.name.startswith("test") and layout.pictures:
        write_lmms_task(layout, benchmark, parquet)
        write_vlmevalkit_table(layout, benchmark)
    if parquet:
        for folder in layout.pictures.values():
            shutil.rmtree(folder.parent)
