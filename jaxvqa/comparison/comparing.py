"""Scores several models on one benchmark, tests their differences and diagnoses their mistakes."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxvqa.comparison.benchmark import Benchmark
from jaxvqa.comparison.estimates import Outcomes
from jaxvqa.comparison.gaps import gap, reference_splits
from jaxvqa.comparison.inputs import Models, is_checkpoint, seeds_by_model
from jaxvqa.comparison.outputs import possible_outputs, write_outputs
from jaxvqa.comparison.page import comparison_page
from jaxvqa.comparison.seeds import Scores, Seed, score_models
from jaxvqa.comparison.significance import holm
from jaxvqa.comparison.splits import ComparedSplit, groups_of, summary
from jaxvqa.data.user_files import UserFiles
from jaxvqa.errors import InputError, check_choice
from jaxvqa.scoring.scorer import ReadOptions
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.outputs import check_outputs
from jaxvqa.worlds.loading import WorldSource


def compare(
    benchmark: PathLike | None,
    models: Models,
    output: PathLike | None = None,
    *,
    scenes: PathLike | None = None,
    images: PathLike | None = None,
    reference: str | None = None,
    held_out: Sequence[str] = (),
    answer_column: str | None = None,
    id_column: str | None = None,
    split: str | None = None,
    strict: bool = False,
    world: WorldSource | None = None,
    **answering: Any,
) -> dict[str, Any]:
    """Returns each of the "models" by split, the "pairs" of them, and the "files" written.

    Args:
        benchmark: a benchmark's folder, or a file of questions with their answers. None stands
            for the questions in the first model's file.
        models: predictions files, folders of them, workdirs and weights files; or a mapping from
            each model's name to one of those, or to a list of them, which are its seeds.
        output: a folder for the tables, the figures and the HTML report.
        scenes, images: those of a file of questions, for checkpoints, diagnosis and the report.
        reference: the split that gaps are measured from, if not the one that is like training.
        held_out: patterns to break the results down by, if not those of the benchmark.
        answer_column, id_column, split, strict: as for `score_files`.
        world: that of a file of questions; or the file with the benchmark's own operators.
        answering: `pixels`, `encoder` and `code`, as for `evaluate`, for the checkpoints.
    """
    paths = seeds_by_model(models)
    every = [path for own in paths.values() for path in own]
    if benchmark is None and (is_checkpoint(every[0]) or every[0].is_dir()):
        raise InputError("say what the models are to answer, with --benchmark or --questions")
    files = UserFiles(questions := Path(benchmark or every[0]), scenes, images)
    check_outputs(possible_outputs(output), [*every, questions, scenes, images])
    is_log = questions.is_file() and any(map(questions.samefile, every))
    options = ReadOptions(answer_column, id_column, split, strict)
    asked = Benchmark(files, options, world, held_out, is_log)
    if reference is not None:
        check_choice("reference split", reference, asked.splits.values())

    seeds = score_models(paths, asked, **answering)
    scores = {name: Scores([seed.score for seed in own]) for name, own in seeds.items()}
    answered = {name for each in scores.values() for name in each.splits}
    splits = [
        ComparedSplit(asked, name, scores) for name in asked.splits.values() if name in answered
    ]
    for pattern in held_out:
        if not any(pattern in each.groups["by_held_out"] for each in splits):
            warnings.warn(f"no question matches {pattern!r}", stacklevel=2)

    def record(name: str) -> dict[str, Any]:
        own, hops = scores[name], seeds[name][0].trained_hops or asked.trained_hops
        like_training = [reference] if reference else reference_splits(own.splits, hops)
        return {
            **_about(seeds[name]),
            **summary(own, groups_of(own.questions)),
            "splits": {each.name: each.summary(name) for each in splits if name in each.models},
            "gaps": _gaps(own.splits, like_training),
        }

    pairs = [pair for each in splits for pair in each.pairs()]
    corrected = holm([pair["p_uncorrected"] for pair in pairs]).tolist()
    result = {
        "benchmark": asked.name,
        "splits": [each.name for each in splits],
        "models": {name: record(name) for name in paths},
        "pairs": [pair | {"p": p} for pair, p in zip(pairs, corrected, strict=True)],
    }
    if output is None:
        return result | {"files": []}
    written = write_outputs(result, comparison_page(result, asked, splits), Path(output))
    return result | {"files": list(map(str, written))}


def _about(seeds: Sequence[Seed]) -> dict[str, Any]:
    state = {"unfinished": True} if any(seed.unfinished for seed in seeds) else {}
    return {"input": seeds[0].input, **state, "paths": [str(seed.path) for seed in seeds]}


def _gaps(splits: Mapping[str, Scores], reference: Sequence[str]) -> dict[str, Any]:
    if not reference or not all(name in splits for name in reference):
        return {}
    like_training = Outcomes.joined([splits[name].outcomes for name in reference])
    return {
        name: gap(like_training, scores.outcomes) | {"reference": list(reference)}
        for name, scores in splits.items()
        if name not in reference
    }
