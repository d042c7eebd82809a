"""Runs stored programs and describes the data: `jaxvqa audit --questions=F [--scenes=F]`."""

import argparse
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

from jaxvqa import cli
from jaxvqa.audit.findings import VERDICTS, SplitFiles, audit_files
from jaxvqa.audit.leaks import HeldOut
from jaxvqa.data.benchmarks import BenchmarkFolder, exported_split
from jaxvqa.data.chosen_world import chosen_world
from jaxvqa.errors import InputError, first_few
from jaxvqa.evaluation.tables import Table
from jaxvqa.symbolic.clevr import CLEVR

_SHOWN, _SHARES_SHOWN = 20, 30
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
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--questions", type=Path, help="a questions file")
    data.add_argument("--benchmark", type=Path, help="a folder, to check its tests against train")
    parser.add_argument("--split", help="the one split of --benchmark to check")
    parser.add_argument(
        "--scenes", type=Path, help="the scenes of --questions (default: its benchmark's, or none)"
    )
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
    if args.questions:
        if args.split:
            raise InputError("--split needs --benchmark")
        return _audit(args, args.questions, args.train_questions)
    if args.scenes:
        raise InputError("--scenes needs --questions; a benchmark has its own")
    folder = BenchmarkFolder(args.benchmark)
    training = args.train_questions
    if "train" in folder.splits and args.split != "train":
        training = training or folder.questions_file("train")
    names = folder.chosen(args.split)
    return {"splits": {name: _audit(args, folder.questions_file(name), training) for name in names}}


def _audit(args: argparse.Namespace, questions: Path, trained: Path | None) -> dict[str, Any]:
    files = [args.scenes, args.train_scenes], [questions, trained]
    world = chosen_world(args.world, *files) or CLEVR
    tested = SplitFiles(questions, args.scenes or _exported_scenes(questions))
    held_out, of, training = args.held_out, args.held_out_of, None
    if trained:
        exported = exported_split(trained)
        usual = _exported_scenes(trained) if exported else args.scenes
        # An open world's images are compared by name, so training needs no scenes.
        training = SplitFiles(trained, args.train_scenes or (None if world.is_open else usual))
        if exported and not held_out:
            held_out, of = exported[0].held_out
    wanted = HeldOut.parse(held_out, of, world) if held_out else None
    return audit_files(tested, training, wanted, world) | {"held_out": held_out or []}


def _exported_scenes(questions: Path) -> Path | None:
    if exported := exported_split(questions):
        folder, split = exported
        return folder.scenes_file(split) if folder.has_scenes(split) else None
    return None


def describe(result: dict[str, Any]) -> str:
    if "splits" in result:
        return "\n\n".join(f"== {name}\n{describe(r)}" for name, r in result["splits"].items())
    was_run = any(result[name] for name in ("agree", "disagree", "no_answer"))
    usual = ("agree", "disagree", "invalid") if was_run else ("invalid",)
    named = [name for name in VERDICTS if result[name] or name in usual]
    verdicts = ", ".join(f"{result[name]} {name.replace('no_', 'without ')}" for name in named)
    programs = {f"program {k}": _shares(v) for k, v in result["programs"].items() if v}
    blocks = [
        [f"{result['count']} questions: {verdicts}", *_problems(result)],
        [
            textwrap.fill(f"{name}: {shares}", 100, subsequent_indent="    ")
            for name, shares in ({"answers": _shares(result["answers"])} | programs).items()
        ],
        _table(result),
        _types(result["by_type"]),
        _novelty(result),
        _leaks(result["leaks"], first_few(result["held_out"], 3)),
    ]
    return "\n\n".join(map("\n".join, filter(None, blocks)))


def _shares(counts: dict[str, int]) -> str:
    total, common = sum(counts.values()), dict(Counter(counts).most_common(_SHARES_SHOWN))
    shares = [f"{key}={count / total:.1%}" for key, count in counts.items() if key in common]
    if more := len(counts) - len(common):
        shares.append(f"and {more} rarer, which --json lists")
    return "  ".join(shares) or "none"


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


def _types(types: dict[str, Any]) -> list[str]:
    rows = [[name, str(row["count"]), f"{row['majority']:.1%}"] for name, row in types.items()]
    return [Table(["type", "questions", "majority"], rows).text()] if len(rows) > 1 else []


def _novelty(result: dict[str, Any]) -> list[str]:
    lines = []
    for name in ("sentences", "programs"):
        seen = result[f"{name}_seen_in_training"]
        repeats = "" if seen is None else f", of which training has {seen:.1%}"
        lines.append(f"distinct {name}: {result[f'distinct_{name}']}{repeats}")
    if (unseen := result["unseen_atoms"]) is not None:
        lines.append(f"atoms that training lacks: {len(unseen)}{_examples(unseen)}")
    found = [f"{k} {v:.3f}" for k, v in result["divergence"].items() if v is not None]
    return [*lines, f"divergence from training: {', '.join(found)}"] if found else lines


def _leaks(leaks: dict[str, Any], held_out: str) -> list[str]:
    shared = [pair["image_index"] for pair in leaks["shared_scene_pairs"]]
    if leaks["shared_scenes"] is None:
        lines = ["scenes shared with training: not checked; pass --train_questions"]
    else:
        what = "scenes" if leaks["compared_by"] == "content" else "image names or indices"
        lines = [f"{what} shared with training: {len(shared)}{_examples(shared)}"]
    for side, ids in (("training", leaks["held_out_in_training_ids"]), ("other", [])):
        if (count := leaks[f"held_out_in_{side}"]) is not None:
            share = f"{count} of {leaks[f'{side}_questions']}"
            lines.append(
                f"{side} questions with what is held out ({held_out}): {share}{_examples(ids)}"
            )
    return lines


def _examples(ids: list[Any]) -> str:
    return f" ({first_few(ids, _SHOWN)})" if ids else ""


if __name__ == "__main__":
    cli.run_script("audit")
