"""Rewrites the manual's tables from the records here: `python -m results.update_docs [--plots]`.

A table stands between `<!-- RECORDS: TABLE -->` and `<!-- end -->`. A test fails if one is stale.
"""

import argparse
import re
from pathlib import Path

from jaxvqa.comparison import tables as comparison
from jaxvqa.evaluation.tables import Table
from jaxvqa.storage.files import read_json, write_text
from jaxvqa.sweeps.groups import Group, gather
from jaxvqa.sweeps.result_tables import TABLES
from jaxvqa.sweeps.runs import read_runs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"(<!-- (\w+\.jsonl?): (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_PLOTS = {
    "hops": "runs.jsonl",
    "heat_map": "runs.jsonl",
    "large_scenes": "harder_splits.jsonl",
    "shots": "study_shots.jsonl",
    "programs": "study_programs.jsonl",
    "curricula": "study_curricula.jsonl",
}


def _groups(records: str) -> list[Group]:
    return gather(read_runs(ROOT / "results" / records))


def _table(records: str, name: str) -> Table:
    """From a sweep's runs.jsonl, or from a comparison.json."""
    if records.endswith(".jsonl"):
        return TABLES[name](_groups(records))
    return comparison.TABLES[name](read_json(ROOT / "results" / records))


def refreshed(page: str) -> str:
    return _BLOCK.sub(lambda m: f"{m[1]}{_table(m[2], m[3]).markdown()}{m[4]}", page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plots", action="store_true", help="also redraw those in docs/images")
    plots = parser.parse_args().plots
    for page in PAGES:
        write_text(page, refreshed(page.read_text(encoding="utf-8")))
    if plots:
        from jaxvqa.evaluation.figures import save_figure
        from jaxvqa.sweeps.plots import PLOTS

        for name, records in _PLOTS.items():
            save_figure(PLOTS[name](_groups(records)), ROOT / "docs/images" / name, ("png",))


if __name__ == "__main__":
    main()
