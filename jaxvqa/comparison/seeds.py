"""Scores each of a model's seeds, and makes sure that they are seeds of one experiment."""

import dataclasses
import functools
import itertools
import re
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxvqa.comparison.benchmark import Benchmark
from jaxvqa.comparison.estimates import Outcomes
from jaxvqa.comparison.inputs import is_checkpoint
from jaxvqa.errors import InputError, first_few
from jaxvqa.scoring.scorer import ReadOptions, score_against
from jaxvqa.scoring.scores import Score, Verdict
from jaxvqa.symbolic.questions import Question

_ID_FIELDS = [field.name for field in dataclasses.fields(Score) if field.name.endswith("_ids")]


class Seed(NamedTuple):
    path: Path
    score: Score  # whose `splits` are all those that it answers, even if there is just one
    input: str | None = None  # what a checkpoint answered from
    unfinished: bool = False
    trained_hops: Sequence[int] = ()  # if a checkpoint was trained on a hop split


@dataclasses.dataclass(frozen=True)
class Scores:
    """The scores of a model's seeds on the same questions."""

    by_seed: Sequence[Score]

    @functools.cached_property
    def questions(self) -> list[Question]:
        return [verdict.question for verdict in self.by_seed[0].verdicts]

    @functools.cached_property
    def outcomes(self) -> Outcomes:
        right = [[v.status == "correct" for v in score.verdicts] for score in self.by_seed]
        return Outcomes(np.array(right), np.array([each.image_index for each in self.questions]))

    @functools.cached_property
    def splits(self) -> dict[str, "Scores"]:
        names = self.by_seed[0].splits
        return {name: Scores([score.splits[name] for score in self.by_seed]) for name in names}

    def verdicts_at(self, position: int) -> list[Verdict]:
        return [score.verdicts[position] for score in self.by_seed]

    def total(self) -> Score:
        """One score of all the seeds' answers."""
        joined: dict[str, Any] = {
            name: tuple(itertools.chain(*(getattr(score, name) for score in self.by_seed)))
            for name in ("verdicts", *_ID_FIELDS)
        }
        others = sum(score.other_splits for score in self.by_seed)
        return dataclasses.replace(self.by_seed[0], **joined, other_splits=others, splits={})


def score_models(
    paths: Mapping[str, Sequence[Path]], benchmark: Benchmark, **answering: Any
) -> dict[str, list[Seed]]:
    """`answering` has the options of `evaluate`, for the checkpoints."""
    seeds: dict[str, list[Seed]] = {model: [] for model in paths}
    # Files first: a fault in one shows at once, and a checkpoint may take minutes.
    every = [(model, path) for model, own in paths.items() for path in own]
    for model, path in sorted(every, key=lambda each: is_checkpoint(each[1])):
        if is_checkpoint(path):
            seed = _answer(path, benchmark, **answering)
        else:
            seed = Seed(path, benchmark.score(path))
        seeds[model].append(seed := seed._replace(score=_by_split(seed.score, benchmark.splits)))
        if not seed.score.verdicts:
            raise InputError(f"{path}: it answers none of the questions")
        if cause := _difference(seeds[model][0], seed) or _difference(seed, seeds[model][0]):
            raise InputError(f"the seeds of {model} {cause}")
        if missing := len(seed.score.problems["missing"]):
            note = f"{path}: {missing} questions have no prediction, and count as wrong"
            warnings.warn(note, stacklevel=2)
    return seeds


def _answer(path: Path, benchmark: Benchmark, pixels: bool = False, **options: Any) -> Seed:
    # Files alone need no JAX.
    from jaxvqa.models.registry import describe_run
    from jaxvqa.runs.evaluate import evaluate
    from jaxvqa.storage.weights import load_weights

    files, split = benchmark.files, benchmark.options.split
    if not (benchmark.folder or files.scenes or files.images):
        raise InputError(f"{path} is a checkpoint, and needs --scenes or --images to answer from")
    with tempfile.TemporaryDirectory() as scratch:
        result = evaluate(
            path,
            files.questions if benchmark.folder else files,
            split=split,
            world=benchmark.world,
            pixels=pixels or bool(files.images and not files.scenes),
            predictions=(answers := Path(scratch, "answers.jsonl")),
            **options,
        )
        score = score_against(benchmark.key, answers, ReadOptions(split=split))
    config = load_weights(path).config
    by_hops = re.search(r"\dhop", describe_run(config)["trained_on"])
    hops = config["data"]["hops"] if by_hops else ()
    return Seed(path, score, result["input"], "unfinished" in result, hops)


def _by_split(score: Score, names: Mapping[str | None, str]) -> Score:
    """Divided as a benchmark's score is, so that a split with no predictions is left out."""
    verdicts: dict[str | None, list[Verdict]] = {}
    for verdict in score.verdicts:
        verdicts.setdefault(verdict.question.split, []).append(verdict)
    splits, unanswered = {}, list(score.unanswered_splits)
    for split, own in verdicts.items():
        name = names[split]
        if all(verdict.status == "missing" for verdict in own):
            unanswered.append(name)
        elif len(verdicts) == 1:
            splits[name] = dataclasses.replace(score, splits={})
        else:
            splits[name] = score.splits.get(str(split)) or _restricted(score, own)
    answered = tuple(verdict for part in splits.values() for verdict in part.verdicts)
    return dataclasses.replace(
        score, verdicts=answered, splits=splits, unanswered_splits=tuple(unanswered)
    )


def _restricted(score: Score, verdicts: Sequence[Verdict]) -> Score:
    own = {verdict.question.question_index for verdict in verdicts}
    ids: dict[str, Any] = {
        k: tuple(filter(own.__contains__, getattr(score, k))) for k in _ID_FIELDS
    }
    return dataclasses.replace(score, verdicts=tuple(verdicts), **ids)


def _difference(seed: Seed, other: Seed) -> str | None:
    if seed.input != other.input or seed.trained_hops != other.trained_hops:
        return f"are not one model's: {seed.path} {_about(seed)}, and {other.path} {_about(other)}"
    for split, score in seed.score.splits.items():
        if (theirs := other.score.splits.get(split)) is None:
            return (
                f"answer different questions: {seed.path} has {split}, and {other.path} does not. "
                "If they are splits of one run, put them in a folder and name that"
            )
        if only := sorted(_answered(score) - _answered(theirs), key=str):
            return (
                f"answer different questions: {seed.path} has question {first_few(only)} "
                f"of {split}, and {other.path} does not"
            )
    return None


def _about(seed: Seed) -> str:
    if seed.input is None:
        return "holds predictions"
    hops = f" after training on {first_few(seed.trained_hops)} hops" if seed.trained_hops else ""
    return f"answers from {seed.input}{hops}"


def _answered(score: Score) -> set[int | str]:
    """A prediction that quotes another question is no answer to this one."""
    found = {v.question.question_index for v in score.verdicts if v.status != "missing"}
    return {*found.difference(score.mismatched_ids), *score.unknown_ids}
