"""Tables for a paper. They need booktabs, and with graphicx they shrink to fit the page."""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Sequence

# As in "0.70 ± 0.02 (0.61 to 0.78)", "0.98 (0.96)" or "-0.1 to 0.2".
_FIGURE = re.compile(
    r"(?P<value>(?:below )?-?\d+(?:\.\d+)?%?)(?P<rest> ± [\d.]+| \([\d.]+\)| to -?[\d.]+)?"
    r"(?: \((?P<low>[\d.]+) to (?P<high>[\d.]+)\))?"
)
_CELL_WIDTH, _HEADING_WIDTH = 34, 18  # in characters
_CHARACTERS = {
    **{character: f"\\{character}" for character in "#%&_{}"},
    **{character: f"${character}$" for character in "<>|"},
    # After a line break, TeX would take these for its arguments.
    **{character: f"{{{character}}}" for character in "[*"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{'"': r"\texttt{\char34}", "`": r"\`{}", "–": "--", "—": "---", "’": "'", "−": "$-$"},
    "$": r"$\$$",  # outside mathematics it may come from a bitmap font, which publishers refuse
    **{"±": r"$\pm$", "×": r"$\times$", "→": r"$\to$", "≤": r"$\le$", "≥": r"$\ge$"},
    **{"ß": r"\ss{}", "ø": r"\o{}", "æ": r"\ae{}", "ł": r"\l{}"},
    **{c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"},
    **{c: f"$\\{unicodedata.name(c).split()[-1].title()}$" for c in "ΓΔΘΞΠΣΦΨΩ"},
    **{"λ": r"$\lambda$", "Λ": r"$\Lambda$"},  # which Unicode spells "lamda"
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_FRAME = r"""% Needs \usepackage{booktabs}. With \usepackage{graphicx}, it shrinks to fit the page.
\begingroup\providecommand{\resizebox}[3]{#3}%
\noindent\resizebox{!}{\ifdim\height>0.85\textheight 0.85\textheight\else\height\fi}{%
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
TABULAR}}\endgroup
"""


def latex_table(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    best: Collection[tuple[int, int]] = (),
    omitted: Collection[int] = (),
) -> str:
    """The cells at the rows and columns of `best` are bold. Empty columns are `omitted` too."""
    columns = [
        _column(heading, cells, [(row, at) in best for row in range(len(rows))], is_first=at == 0)
        for at, (heading, *cells) in enumerate(zip(headings, *rows, strict=True))
        if at not in omitted and (any(cells) or not rows)
    ]
    alignment, header, *lines = zip(*columns, strict=True)
    opening = rf"\begin{{tabular}}[b]{{@{{}}{''.join(alignment)}@{{}}}}"
    parts = [opening, r"\toprule", _line(header), r"\midrule", *map(_line, lines), r"\bottomrule"]
    return _FRAME.replace("TABULAR", "\n".join([*parts, r"\end{tabular}"]))


def _escape(text: str) -> str:
    escaped = "".join(map(_character, unicodedata.normalize("NFC", text)))
    return re.sub("-(?=-)", "-{}", escaped) if "--" in text else escaped


def _character(character: str) -> str:
    if character in _CHARACTERS or character.isascii():
        return _CHARACTERS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    # XeTeX and LuaTeX read any character. pdfTeX would stop, so it prints the code point.
    return rf"{{\ifdefined\Umathchar {character}\else[U+{ord(character):04X}]\fi}}"


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _column(heading: str, cells: Sequence[str], bold: Sequence[bool], is_first: bool) -> list[str]:
    """Its alignment, its heading and its cells."""
    figures = [_FIGURE.fullmatch(cell) for cell in cells]
    if is_first or sum(map(bool, figures)) < sum(map(bool, cells)):
        texts = (_stacked(_wrapped(cell, _CELL_WIDTH), "t", "l") for cell in cells)
        return ["l", _stacked(_wrapped(heading, _CELL_WIDTH), "b", "l"), *texts]
    widest = max((figure["rest"] or "" for figure in figures if figure), key=len, default="")
    texts = (_figure(f, b, widest) if f else "" for f, b in zip(figures, bold, strict=True))
    return ["r", _stacked(_wrapped(heading, _HEADING_WIDTH), "b", "r"), *texts]


def _figure(figure: re.Match[str], is_best: bool, widest_rest: str) -> str:
    """The value, in line with those above and below; and under it, any interval."""

    def number(text: str) -> str:
        return _escape(text.replace("-", "−").replace("below ", "<"))

    value = number(figure["value"])
    if is_best:
        value = rf"{{\fontseries{{b}}\selectfont {value}}}"  # \textbf would widen the digits
    if figure["rest"]:
        value += number(figure["rest"])
    elif widest_rest:
        value += rf"\hphantom{{{number(widest_rest)}}}"
    if not figure["low"]:
        return value
    return _stacked([value, rf"[-0.5ex]\scriptsize({figure['low']}, {figure['high']})"], "t", "r")


def _wrapped(text: str, width: int) -> list[str]:
    return [_escape(line) for line in textwrap.wrap(text, width)]


def _stacked(lines: Sequence[str], baseline: str, alignment: str) -> str:
    if len(lines) < 2:
        return "".join(lines)
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{baseline}]{{@{{}}{alignment}@{{}}}}{body}\end{{tabular}}"
