"""Scores anybody's answers: `jaxvqa score --questions=F --predictions=F`."""

import argparse
import json
from pathlib import Path
from typing import Any

from jaxvqa import cli
from jaxvqa.errors import first_few
from jaxvqa.evaluation.tables import Table
from jaxvqa.scoring.verdicts import score_files
from jaxvqa.storage.files import refuse_overwrite, write_text

_IDS_SHOWN = 8
_PROBLEMS = {
    "unparsed": "no answer found; counted wrong",
    "missing": "no prediction; counted wrong",
    "duplicate": "the first prediction counts",
    "unknown": "no such question",
    "mismatched": "the prediction quotes another question; is this the right split?",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--questions", type=Path, required=True, help="questions with their answers"
    )
    parser.add_argument(
        "--predictions",
        type=Path,
        required=True,
        help="JSON, JSON Lines, CSV, TSV, xlsx, parquet, or one answer a line",
    )
    parser.add_argument("--answer_column", help="the column or key that holds the model's replies")
    parser.add_argument("--id_column", help="the one that says which question; or 'order'")
    parser.add_argument("--split", help="the split to score, where either file has several")
    parser.add_argument(
        "--strict", action="store_true", help="do not infer an answer from a reply's reasoning"
    )
    parser.add_argument(
        "--details", type=Path, help="write each question's verdict to this JSON Lines file"
    )


def run(args: argparse.Namespace) -> dict[str, Any]:
    refuse_overwrite(args.details, [args.questions, args.predictions])
    options = {key: vars(args)[key] for key in ("id_column", "split", "strict")}
    score = score_files(args.questions, args.predictions, args.answer_column, **options)
    if args.details:
        write_text(args.details, "".join(json.dumps(v.to_json()) + "\n" for v in score.verdicts))
    return score.to_json()


def describe(result: dict[str, Any]) -> str:
    by_hops = {} if list(result["by_hops"]) == ["none"] else result["by_hops"]
    rows = [
        [hops, str(row["count"]), str(row["correct"]), f"{row['accuracy']:.1%}", _span(row)]
        for hops, row in (by_hops | {"all": result}).items()
    ]
    lines = [Table(["hops", "questions", "correct", "accuracy", "95% interval"], rows).text()]
    lines.append(f"\nAlways giving the most common answer would score {result['majority']:.1%}.")
    for name, meaning in _PROBLEMS.items():
        if ids := result[f"{name}_ids"]:
            shown = first_few(list(map(repr, ids)), _IDS_SHOWN)
            lines.append(f"{name}: {len(ids)} ({meaning}): {shown}")
        elif name == "unparsed":
            lines.append("unparsed: 0")
    if result["other_splits"]:
        lines.append(f"{result['other_splits']} predictions for other splits were left out.")
    if found := [f"{rule} {count}" for rule, count in result["by_rule"].items() if count]:
        lines.append(f"Answers found by each rule: {', '.join(found)}.")
    if column := result["answer_column"]:
        lines.append(f"Replies read from {column!r}, matched by {result['id_column'] or 'order'}.")
    return "\n".join(lines)


def _span(row: dict[str, Any]) -> str:
    return " to ".join(f"{end:.1%}" for end in row["interval"])


if __name__ == "__main__":
    cli.run_script("score")
