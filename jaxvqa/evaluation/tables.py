"""A table of text for a terminal, or as Markdown, CSV or LaTeX."""

import csv
import dataclasses
import functools
import io
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import tabulate

from jaxvqa.evaluation.latex import latex_table
from jaxvqa.storage.files import write_text

# Cells are text already: "0.20" keeps its zero.
_tabulate = functools.partial(tabulate.tabulate, disable_numparse=True)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # would end a row, or command a terminal


@dataclasses.dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    best: Collection[tuple[int, int]] = ()  # the rows and columns of the cells to set in bold
    uninformative: Collection[int] = ()  # the columns that a paper would leave out

    def text(self) -> str:
        """The first column stands to the left, and the others to the right."""
        return _tabulate(self._lines(), tablefmt="plain", stralign="right", colalign=["left"])

    def markdown(self) -> str:
        headings, *rows = self._escaped(r"[\\|<*`\[~$]|&(?=#?\w+;)|\b_|_\b", r"\\\g<0>")
        text = _tabulate(rows, headings, "github", stralign=None)  # unpadded, for small diffs
        return re.sub(r"\|-+", "|---", text, count=len(headings)) + "\n"

    def csv(self) -> str:
        # A spreadsheet would run a cell that begins like a formula.
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            self._escaped(r"^(?!-[\d.]+$)(?= *[=+@-])", "'")
        )
        return text.getvalue()

    def latex(self) -> str:
        headings, *rows = self._lines()
        return latex_table(headings, rows, self.best, self.uninformative)

    def save(self, stem: Path) -> list[Path]:
        """Writes all three forms."""
        forms = {"md": self.markdown, "csv": self.csv, "tex": self.latex}
        paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in forms]
        for path, text in zip(paths, forms.values(), strict=True):
            write_text(path, text())
        return paths

    def _lines(self) -> list[list[str]]:
        return [[_CONTROL.sub(" ", cell) for cell in row] for row in (self.headings, *self.rows)]

    def _escaped(self, pattern: str, escape: str) -> list[list[str]]:
        return [[re.sub(pattern, escape, cell) for cell in row] for row in self._lines()]
