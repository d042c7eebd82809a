"""The README of an exported benchmark, which is also its Hugging Face dataset card."""

from pathlib import Path
from typing import Any

import jinja2

from jaxvqa.evaluation.tables import Table


def dataset_card(root: Path, manifest: dict[str, Any]) -> str:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), trim_blocks=True)
    folders = {path.name for path in root.iterdir()}
    table = summary_table(manifest["splits"]).markdown()
    return pages.get_template("card.md.jinja").render(manifest, folders=folders, table=table) + "\n"


def summary_table(splits: dict[str, Any]) -> Table:
    rows = [
        [name, f"{row['questions']:,}", f"{row['scenes']:,}", f"{row['majority']:.1%}"]
        for name, row in splits.items()
    ]
    return Table(["split", "questions", "scenes", "most common answer"], rows)
