"""Scores anybody's answers: `jaxvqa score --questions=F --predictions=F`."""

import argparse
import json
from pathlib import Path
from typing import Any

from jaxvqa import cli
from jaxvqa.errors import first_few
from jaxvqa.evaluation.breakdown import accuracy_table, describe_breakdown
from jaxvqa.scoring.scorer import score_files
from jaxvqa.storage.files import write_text

_IDS_SHOWN = 8
_PROBLEMS = {
    "unparsed": "no answer found; counted wrong",
    "missing": "no prediction; counted wrong",
    "failed": "of the missing, those whose call to the API failed; send them again",
    "duplicate": "the first prediction counts",
    "unknown": "no such question",
    "mismatched": "the prediction quotes another question; is this the right split?",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--questions",
        "--benchmark",
        type=Path,
        help="questions with their answers, or a benchmark's folder (default: those that the "
        "predictions hold)",
    )
    parser.add_argument(
        "--predictions",
        type=Path,
        required=True,
        help="JSON, JSON Lines, CSV, TSV, xlsx, parquet or one answer a line; or a folder of them",
    )
    parser.add_argument("--scenes", type=Path, help="on which to run predictions that are programs")
    cli.add_reading_flags(parser)
    cli.add_world_flag(parser)
    parser.add_argument(
        "--details",
        type=cli.OutputFile,
        help="write each question's verdict to this JSON Lines file",
    )


def run(args: argparse.Namespace) -> dict[str, Any]:
    options = {key: vars(args)[key] for key in ("id_column", "split", "strict", "world", "scenes")}
    questions = args.questions or args.predictions
    score = score_files(questions, args.predictions, args.answer_column, **options)
    if args.details:
        write_text(args.details, "".join(json.dumps(v.to_json()) + "\n" for v in score.verdicts))
    return score.to_json()


def describe(result: dict[str, Any]) -> str:
    splits = result["splits"]
    table = accuracy_table("split", splits if len(splits) == 1 else splits | {"all": result})
    lines = ["\n\n".join([table.text(), *describe_breakdown(result)]), ""]
    if not result["unparsed"]:
        lines.append("unparsed: 0")
    for name, meaning in _PROBLEMS.items():
        for split, part in (splits or {"": result}).items():
            if ids := part[f"{name}_ids"]:
                where = f" in {split}" if split else ""
                shown = first_few(list(map(repr, ids)), _IDS_SHOWN)
                lines.append(f"{name}{where}: {len(ids)} ({meaning}): {shown}")
    if unanswered := result["unanswered_splits"]:
        lines.append(f"Left out, having no predictions: {', '.join(unanswered)}.")
    if result["other_splits"]:
        lines.append(f"{result['other_splits']} predictions for other splits were left out.")
    if found := [f"{rule} {count}" for rule, count in result["by_rule"].items() if count]:
        lines.append(f"Answers found by each rule: {', '.join(found)}.")
    if programs := result["programs"]:
        failed = result["failed_programs"]
        lines.append(f"{programs} replies were run as programs; {failed} failed, and are unparsed.")
    if column := result["answer_column"]:
        lines.append(f"Replies read from {column!r}, matched by {result['id_column'] or 'order'}.")
    return "\n".join(lines)


if __name__ == "__main__":
    cli.run_script("score")
