"""The README of an exported benchmark, which is also its Hugging Face dataset card."""

from pathlib import Path
from typing import Any

import jinja2

from jaxvqa.evaluation.tables import Table

_CAUSES = {
    "shared_image": "held out, but about an image of train or val",
    "unseen_atom": "has an atom that train lacks",
    "unused": "would bring the two sides together",
    "no_program": "has no program",
    "ill_typed": "has an ill-typed program",
    "no_answer": "has no answer",
}


def dataset_card(root: Path, manifest: dict[str, Any]) -> str:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), trim_blocks=True)
    folders = {path.name for path in root.iterdir()}
    tables = [summary_table(manifest["splits"])]
    if "division" in manifest:
        tables += division_tables(manifest["division"])
    table = "\n".join(each.markdown() for each in tables)
    return pages.get_template("card.md.jinja").render(manifest, folders=folders, table=table) + "\n"


def summary_table(splits: dict[str, Any]) -> Table:
    rows = [
        [name, f"{row['questions']:,}", f"{row['scenes']:,}", f"{row['majority']:.1%}"]
        for name, row in splits.items()
    ]
    return Table(["split", "questions", "scenes", "most common answer"], rows)


def division_tables(division: dict[str, Any]) -> list[Table]:
    """What `split` left out, what each pattern matched, and how far the tests are from training."""
    total = division["questions"]
    left_out = [
        [_CAUSES[cause], f"{count:,}", f"{count / total:.1%}"]
        for cause, count in division["left_out"].items()
        if count or cause == "shared_image"
    ]
    patterns = [
        [text, f"{row['matches']:,}", f"{row['tested']:,}"]
        for text, row in division["patterns"].items()
    ]
    divergence = [
        [name, *("-" if value is None else f"{value:.3f}" for value in row.values())]
        for name, row in division["divergence"].items()
    ]
    tables = [
        Table(["left out", "questions", f"of {total:,}"], left_out),
        Table(["pattern", "matches", "in test_held_out"], patterns),
        Table(["divergence from train", "atoms", "compounds"], divergence),
    ]
    return [table for table in tables if table.rows]
