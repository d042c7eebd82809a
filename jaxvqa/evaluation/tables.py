"""A table of text as Markdown, CSV or LaTeX."""

import csv
import dataclasses
import io
import re
from collections.abc import Sequence

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"±": r"$\pm$", "<": "$<$", ">": "$>$", "|": "$|$"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


@dataclasses.dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            escaped = (re.sub(r"[\\|<*`\[]|\b_|_\b", r"\\\g<0>", cell) for cell in cells)
            return f"| {' | '.join(escaped)} |\n"

        rule = "|---" * len(self.headings) + "|\n"
        return line(self.headings) + rule + "".join(map(line, self.rows))

    def csv(self) -> str:
        # A spreadsheet would run a cell that begins like a formula.
        rows = [
            [re.sub(r"^(?=[=+@-])", "'", c) for c in row] for row in (self.headings, *self.rows)
        ]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue()

    def latex(self) -> str:
        """A tabular for the booktabs package."""

        def line(cells: Sequence[str]) -> str:
            return " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in cells) + r" \\"

        lines = [rf"\begin{{tabular}}{{{'l' * len(self.headings)}}}", r"\toprule"]
        lines += [line(self.headings), r"\midrule", *map(line, self.rows)]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
