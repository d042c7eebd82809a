"""Runs stored programs and describes the data: `jaxvqa audit --questions=F --scenes=F`."""

import argparse
import textwrap
from pathlib import Path
from typing import Any

from jaxvqa import cli
from jaxvqa.audit.findings import VERDICTS, SplitFiles, audit_files
from jaxvqa.audit.leaks import HeldOut
from jaxvqa.data.benchmarks import exported_split
from jaxvqa.data.chosen_world import chosen_world
from jaxvqa.errors import InputError, first_few
from jaxvqa.evaluation.tables import Table
from jaxvqa.symbolic.clevr import CLEVR

_SHOWN = 20
_COLUMNS = {
    "idle_hops": "idle hops",
    "questions_with_idle_hop": "has idle hop",
    "questions_with_needless_relation": "has needless relation",
    "majority": "majority",
    "majority_by_type": "by type",
    "ignore_question": "ignore question",
    "majority_by_scene_size": "by scene size",
    "first_hop_only": "first hop only",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--questions", type=Path, required=True, help="a CLEVR questions file")
    parser.add_argument("--scenes", type=Path, required=True, help="the scenes of --questions")
    cli.add_world_flag(parser)
    parser.add_argument("--train_questions", type=Path, help="a training split to check for leaks")
    parser.add_argument(
        "--train_scenes",
        type=Path,
        help="training's scenes (default: its benchmark's, or --scenes)",
    )
    parser.add_argument(
        "--held_out",
        action="append",
        metavar="PATTERN",
        help='what training must lack, as a pattern like "union > same_*"; may be repeated',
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
    held_out, of, training = args.held_out, args.held_out_of, None
    if args.train_questions:
        scenes = args.scenes
        if exported := exported_split(args.train_questions):
            folder, split = exported
            scenes = args.train_scenes or folder.scenes_file(split)
            if not held_out:
                held_out, of = folder.held_out
        training = SplitFiles(args.train_questions, args.train_scenes or scenes)
    files = [args.scenes, args.train_scenes], [args.questions, args.train_questions]
    world = chosen_world(args.world, *files) or CLEVR
    wanted = HeldOut.parse(held_out, of, world) if held_out else None
    result = audit_files(SplitFiles(args.questions, args.scenes), training, wanted, world)
    return result | {"held_out": held_out or []}


def describe(result: dict[str, Any]) -> str:
    named = [name for name in VERDICTS if result[name] or not name.startswith("no_")]
    verdicts = ", ".join(f"{result[name]} {name.replace('no_', 'without ')}" for name in named)
    answered = sum(result["answers"].values())
    shares = "  ".join(f"{answer}={n / answered:.1%}" for answer, n in result["answers"].items())
    blocks = [
        [f"{result['count']} questions: {verdicts}", *_problems(result)],
        textwrap.wrap(f"answers: {shares or 'none'}", 100, subsequent_indent=" " * 9),
        _table(result),
        _novelty(result),
        _leaks(result["leaks"], first_few(result["held_out"], 3)),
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
    by_hops = result["by_hops"]
    records = by_hops | {"all": result} if len(by_hops) > 1 else by_hops
    shares = {hops: row | row["shortcuts"] for hops, row in records.items()}
    keys = [key for key in _COLUMNS if any(row[key] is not None for row in shares.values())]
    rows = [
        [hops, str(row["count"]), *("-" if row[k] is None else f"{row[k]:.1%}" for k in keys)]
        for hops, row in shares.items()
    ]
    return [Table(["hops", "questions", *(_COLUMNS[key] for key in keys)], rows).text()]


def _novelty(result: dict[str, Any]) -> list[str]:
    lines = [f"distinct sentences: {result['distinct_sentences']}"]
    if (seen := result["sentences_seen_in_training"]) is not None:
        lines[0] += f", of which training has {seen:.1%}"
    found = [f"{k} {v:.3f}" for k, v in result["divergence"].items() if v is not None]
    return [*lines, f"divergence from training: {', '.join(found)}"] if found else lines


def _leaks(leaks: dict[str, Any], held_out: str) -> list[str]:
    shared = [pair["image_index"] for pair in leaks["shared_scene_pairs"]]
    if leaks["shared_scenes"] is None:
        lines = ["scenes shared with training: not checked; pass --train_questions"]
    else:
        lines = [f"scenes shared with training: {len(shared)}{_examples(shared)}"]
    for side, ids in (("training", leaks["held_out_in_training_ids"]), ("other", [])):
        if (count := leaks[f"held_out_in_{side}"]) is not None:
            share = f"{count} of {leaks[f'{side}_questions']}"
            lines.append(
                f"{side} questions with what is held out ({held_out}): {share}{_examples(ids)}"
            )
    return lines


def _examples(ids: list[int]) -> str:
    return f" ({first_few(ids, _SHOWN)})" if ids else ""


if __name__ == "__main__":
    cli.run_script("audit")
