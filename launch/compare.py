"""Sets models side by side: `jaxvqa compare --benchmark=DIR --output=DIR FILE...`."""

import argparse
from pathlib import Path
from typing import Any

import jaxvqa
from jaxvqa import cli
from jaxvqa.comparison.entrants import entrants
from jaxvqa.comparison.tables import TABLES
from jaxvqa.evaluation.shortcuts import SHORTCUTS
from jaxvqa.storage.weights import SHIPPED_PARSER

_NOTABLE = 0.1  # by how much a share must exceed chance to be pointed out
_MIN_MISTAKES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", type=Path, nargs="*", help="predictions files or folders, and workdirs"
    )
    parser.add_argument(
        "--benchmark", type=Path, required=True, help="a folder that `generate` wrote"
    )
    parser.add_argument("--output", type=Path, help="a folder for tables, figures and a report")
    cli.add_reading_flags(parser)
    ours = parser.add_argument_group("checkpoints")
    ours.add_argument("--shipped", action="store_true", help="add the shipped parser")
    ours.add_argument("--pixels", action="store_true", help="have parsers answer from the images")
    ours.add_argument("--encoder", type=Path, help="a trained scene encoder for that")
    ours.add_argument("--code", type=Path, help="the file that defines your own network")


def run(args: argparse.Namespace) -> dict[str, Any]:
    field = entrants([*args.models, SHIPPED_PARSER] if args.shipped else args.models)
    models = {"shipped parser" if e.path == SHIPPED_PARSER else e.name: e.path for e in field}
    keys = ("answer_column", "id_column", "split", "strict", "pixels", "encoder", "code")
    options = {key: vars(args)[key] for key in keys}
    return jaxvqa.compare(args.benchmark, models, args.output, **options)


def describe(result: dict[str, Any]) -> str:
    blocks = [TABLES[name](result) for name in ("accuracy", "pairs")]
    texts = [table.text() for table in blocks if table.rows]
    if findings := _findings(result):
        texts.append("\n".join(["What wrong answers are right answers to:", *findings]))
    if result["files"]:
        texts.append(f"Tables, figures and report.html are in {Path(result['files'][0]).parent}.")
    return "\n\n".join(texts)


def _findings(result: dict[str, Any]) -> list[str]:
    lines = []
    for model, record in result["models"].items():
        for split, row in record["splits"].items():
            shares, chance = row["explained_by"], row["explained_if_shuffled"]
            names = sorted(SHORTCUTS, key=lambda name: chance[name] - shares[name])[:3]
            notable = [
                f"{SHORTCUTS[name].lower()} {shares[name]:.0%} (shuffled {chance[name]:.0%})"
                for name in names
                if shares[name] - chance[name] >= _NOTABLE
            ]
            if row["diagnosed"] < _MIN_MISTAKES:
                notable = ["too few to say"]
            if row["wrong"]:
                found = "; ".join(notable) or "no shortcut stands out"
                lines.append(f"  {model}, {split}, {row['wrong']} wrong: {found}")
    return lines


if __name__ == "__main__":
    cli.run_script("compare")
