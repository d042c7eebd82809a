"""Writes a config's splits as a benchmark for use outside this project."""

import dataclasses
import itertools
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from data_pipelines.export.folder import check_output, new_folder, new_manifest
from data_pipelines.export.layout import ExportItem
from data_pipelines.export.scenes import divide_scenes, items_about, split_items
from data_pipelines.questions.template_files import read_templates, template_files
from data_pipelines.scenes.sources import check_drawable
from data_pipelines.splits.definition import define_splits
from data_pipelines.splits.generation import check_satisfiable
from data_pipelines.splits.split import GENERATOR_VERSION, GRAMMARS, Split
from jaxvqa.config import as_json
from jaxvqa.errors import InputError, did_you_mean
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.loading import world_of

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
    check_output(output)
    splits = _chosen(define_splits(benchmark.data), benchmark.splits)
    world = world_of({"data": benchmark.data})
    if benchmark.data.image_size and not benchmark.images:
        check_drawable(world)
    given = divide_scenes(benchmark.scenes, splits, benchmark.undivided) if benchmark.scenes else {}
    manifest = _provenance(benchmark, splits, world)
    if not given:
        check_satisfiable(splits)
    with new_folder(output, manifest, world) as folder:
        for name, split in splits.items():
            if given:
                items = items_about(split, given[name], benchmark.images)
            else:
                items = split_items(name, split, data_dir)
            try:
                summary = folder.add(name, itertools.starmap(ExportItem, items), split.size)
            except InputError as error:
                lacking = isinstance(error.__cause__, FileNotFoundError) or benchmark.images
                no_image = lacking and split.scenes.image_size
                hint = "; --no_images needs no pictures" if no_image else ""
                raise InputError(f"split {name}: {error}{hint}") from None
            _warn_if_crowded(name, summary)
    _warn_if_guessable(splits, manifest["splits"])
    return manifest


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
    manifest = new_manifest(benchmark.name, benchmark.format, as_json(data.to_dict()), inputs)
    return manifest | {"generator_version": GENERATOR_VERSION}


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
