"""Scores several models on one benchmark, tests their differences and diagnoses their mistakes."""

import itertools
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxvqa.comparison.causes import causes
from jaxvqa.comparison.figures import accuracy_figure, diagnosis_figure
from jaxvqa.comparison.inputs import ComparedModel, compared_models
from jaxvqa.comparison.mistakes import Case, wrong_answers
from jaxvqa.comparison.page import comparison_page
from jaxvqa.comparison.significance import holm, paired_p
from jaxvqa.comparison.tables import TABLES
from jaxvqa.data.benchmarks import BenchmarkFolder
from jaxvqa.data.chosen_world import chosen_world
from jaxvqa.evaluation.figures import save_figure
from jaxvqa.evaluation.shortcuts import diagnose
from jaxvqa.scoring.answer_keys import read_answer_key
from jaxvqa.scoring.scorer import ReadOptions, score_against
from jaxvqa.scoring.scores import Score
from jaxvqa.storage.files import PathLike, staged, write_json, write_text
from jaxvqa.storage.outputs import check_outputs
from jaxvqa.worlds.loading import WorldSource

_FIGURES = {"accuracy": accuracy_figure, "diagnosis": diagnosis_figure}
_RECORD, _PAGE = "comparison.json", "report.html"


def compare(
    benchmark: PathLike,
    models: Sequence[PathLike] | Mapping[str, PathLike],
    output: PathLike | None = None,
    *,
    answer_column: str | None = None,
    id_column: str | None = None,
    split: str | None = None,
    strict: bool = False,
    world: WorldSource | None = None,
    **answering: Any,
) -> dict[str, Any]:
    """Returns each of the "models" by split, the "pairs" of them, and the "files" written.

    Args:
        benchmark: a folder that `jaxvqa generate` wrote.
        models: predictions files, folders of them, workdirs and weights files; perhaps by name.
        output: a folder for the tables, the figures and the HTML report.
        answer_column, id_column, split, strict: as for `score_files`.
        world: the file that defines the operators of the benchmark's own, if it has any.
        answering: `pixels`, `encoder` and `code`, as for `evaluate`, for the checkpoints.
    """
    world = chosen_world(world, [benchmark])
    folder, compared = BenchmarkFolder(benchmark, world), compared_models(models)
    check_outputs(_outputs(output), [model.path for model in compared])
    key = read_answer_key(benchmark, split, world)
    options = ReadOptions(answer_column, id_column, split, strict)
    # Files first: a fault in one shows at once, and a checkpoint may take minutes.
    scores = {m.name: score_against(key, m.path, options) for m in compared if not m.is_checkpoint}
    about: dict[str, dict[str, Any]] = {model.name: {"input": None} for model in compared}
    for model in (each for each in compared if each.is_checkpoint):
        with tempfile.TemporaryDirectory() as scratch:
            answers = Path(scratch, "answers.jsonl")
            about[model.name] = _answer(model, folder, split, answers, answering)
            scores[model.name] = score_against(key, answers, ReadOptions(split=split))
    by_split = {
        name: answered
        for name in folder.chosen(split)
        if (answered := {m.name: s for m in compared if (s := scores[m.name].splits.get(name))})
    }
    cases = {name: wrong_answers(folder, name, answered) for name, answered in by_split.items()}
    result = {
        "benchmark": folder.name,
        "splits": list(by_split),
        "models": {
            m.name: about[m.name] | _summary(m.name, scores[m.name], cases) for m in compared
        },
        "pairs": _pairs(by_split),
    }
    if output is not None:
        page = comparison_page(result, folder, by_split, cases)
        with staged(Path(output)) as temporary:
            _write(result, page, temporary)
    return result | {"files": list(map(str, _outputs(output)))}


def _answer(
    model: ComparedModel, folder: BenchmarkFolder, split: str | None, path: Path, options: Any
) -> dict[str, Any]:
    """Writes a checkpoint's answers. Returns what it drew them from, and if it is unfinished."""
    from jaxvqa.runs.evaluate import evaluate  # files alone need no JAX

    result = evaluate(
        model.path, folder.root, split=split, predictions=path, world=folder.world, **options
    )
    return {key: result[key] for key in ("input", "unfinished") if key in result}


def _summary(model: str, score: Score, cases: Mapping[str, Mapping[str, list[Case]]]) -> dict:
    def without_ids(record: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in record.items() if not key.endswith("_ids")}

    summary = without_ids(score.to_json())
    for split, record in summary["splits"].items():
        shown = {key: value for key, value in record.items() if not key.endswith("splits")}
        wrong = record["count"] - sum(record[key] for key in ("correct", "unparsed", "missing"))
        mistakes = [case.mistake for case in cases[split][model] if case.mistake]
        found: dict[str, Any] = {
            "wrong": wrong,
            "unrunnable": len(cases[split][model]) - len(mistakes),
        }
        found |= diagnose(mistakes) | {"causes": causes(mistakes)}
        summary["splits"][split] = without_ids(shown) | found
    return summary


def _pairs(by_split: Mapping[str, Mapping[str, Score]]) -> list[dict[str, Any]]:
    pairs: list[dict[str, Any]] = []
    for split, scores in by_split.items():
        scenes = np.array([v.question.image_index for v in next(iter(scores.values())).verdicts])
        right = {
            k: np.array([v.status == "correct" for v in s.verdicts]) for k, s in scores.items()
        }
        pairs += [
            {
                "models": [first, second],
                "split": split,
                "scenes": len(np.unique(scenes)),
                "difference": float(right[first].mean() - right[second].mean()),
                "p_uncorrected": paired_p(right[first], right[second], scenes),
            }
            for first, second in itertools.combinations(scores, 2)
        ]
    corrected = holm([pair["p_uncorrected"] for pair in pairs])
    return [pair | {"p": float(p)} for pair, p in zip(pairs, corrected, strict=True)]


def _outputs(output: PathLike | None) -> list[Path]:
    names = [f"{name}.{suffix}" for name in TABLES for suffix in ("md", "csv", "tex")]
    names += [f"{name}.{suffix}" for name in _FIGURES for suffix in ("png", "pdf")]
    return [] if output is None else [Path(output, name) for name in (*names, _RECORD, _PAGE)]


def _write(result: dict[str, Any], page: str, output: Path) -> None:
    for name, table in TABLES.items():
        table(result).save(output / name)
    for name, figure in _FIGURES.items():
        save_figure(figure(result), output / name)
    write_json(output / _RECORD, result)
    write_text(output / _PAGE, page)
