"""Runs stored programs and describes the data: `jaxvqa audit --questions=F --scenes=F`."""

import argparse
import textwrap
from pathlib import Path
from typing import Any

from jaxvqa import cli
from jaxvqa.audit.findings import VERDICTS, SplitFiles, audit_files
from jaxvqa.audit.leaks import HeldOut
from jaxvqa.errors import InputError, first_few
from jaxvqa.evaluation.tables import Table

_SHOWN = 20
_COLUMNS = {
    "idle_hops": "idle hops",
    "questions_with_idle_hop": "has idle hop",
    "majority": "majority",
    "ignore_question": "ignore question",
    "majority_by_scene_size": "by scene size",
    "first_hop_only": "first hop only",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--questions", type=Path, required=True, help="a CLEVR questions file")
    parser.add_argument("--scenes", type=Path, required=True, help="the scenes that it asks about")
    parser.add_argument("--train_questions", type=Path, help="a training split to check for leaks")
    parser.add_argument("--train_scenes", type=Path, help="its scenes (default: --scenes)")
    parser.add_argument(
        "--held_out",
        action="append",
        metavar="WORDS",
        help='a combination that training must lack, such as "red cube"; may be repeated',
    )
    parser.add_argument(
        "--held_out_of",
        choices=("questions", "scenes"),
        default="questions",
        help="where training must lack it (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> dict[str, Any]:
    if args.train_scenes and not args.train_questions:
        raise InputError("--train_scenes needs --train_questions")
    train_scenes = args.train_scenes or args.scenes
    return audit_files(
        SplitFiles(args.questions, args.scenes),
        SplitFiles(args.train_questions, train_scenes) if args.train_questions else None,
        HeldOut.parse(args.held_out, args.held_out_of) if args.held_out else None,
    )


def describe(result: dict[str, Any]) -> str:
    named = [name for name in VERDICTS if result[name] or not name.startswith("no_")]
    verdicts = ", ".join(f"{result[name]} {name.replace('no_', 'without ')}" for name in named)
    answered = sum(result["answers"].values())
    shares = "  ".join(f"{answer}={n / answered:.1%}" for answer, n in result["answers"].items())
    blocks = [
        [f"{result['count']} questions: {verdicts}", *_problems(result)],
        textwrap.wrap(f"answers: {shares or 'none'}", 100, subsequent_indent=" " * 9),
        _table(result),
        _leaks(result["leaks"]),
    ]
    return "\n\n".join(map("\n".join, blocks))


def _problems(result: dict[str, Any]) -> list[str]:
    lines = [
        f"  question {each['question_index']} ({each['verdict']}): {each['cause']}"
        for each in result["problems"][:_SHOWN]
    ]
    if more := len(result["problems"]) - len(lines):
        lines.append(f"  ... and {more} more; --json lists them all")
    if repeated := result["duplicate_ids"]:
        lines.append(f"  question_index used more than once{_examples(repeated)}")
    return lines


def _table(result: dict[str, Any]) -> list[str]:
    rows, by_hops = [], result["by_hops"]
    for hops, row in (by_hops | {"all": result} if len(by_hops) > 1 else by_hops).items():
        shares = ((row | row["shortcuts"])[key] for key in _COLUMNS)
        rows.append([hops, str(row["count"]), *("-" if s is None else f"{s:.1%}" for s in shares)])
    return [Table(["hops", "questions", *_COLUMNS.values()], rows).text()]


def _leaks(leaks: dict[str, Any]) -> list[str]:
    shared = [pair["image_index"] for pair in leaks["shared_scene_pairs"]]
    if leaks["shared_scenes"] is None:
        lines = ["scenes shared with training: not checked; pass --train_questions"]
    else:
        lines = [f"scenes shared with training: {len(shared)}{_examples(shared)}"]
    for side, ids in (("training", leaks["held_out_in_training_ids"]), ("other", [])):
        if (count := leaks[f"held_out_in_{side}"]) is not None:
            share = f"{count} of {leaks[f'{side}_questions']}"
            lines.append(f"{side} questions with a held-out combination: {share}{_examples(ids)}")
    return lines


def _examples(ids: list[int]) -> str:
    return f" ({first_few(ids, _SHOWN)})" if ids else ""


if __name__ == "__main__":
    cli.run_script("audit")
