"""Tables as TeX sets them, read back from the PDF."""

import re
import shutil
import subprocess

import pytest

from jaxvqa.evaluation.tables import Table

needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and poppler"
)
NAMES = ["[a]", "*b", "50%&#$", r"\input{none}", "x_y^z~", "a--b", '<|>"', "!`", "é模α", "l1\n\nl2"]


def compiled(table, folder, packages):
    """The log, and each word with the place of its right edge."""
    (folder / "table.tex").write_text(table.latex())
    preamble = rf"\documentclass{{article}}\usepackage{{{packages}}}\pagestyle{{empty}}"
    body = r"\begin{table}\centering\input{table}\caption{Ours}\end{table}"
    (folder / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    for command in ("pdflatex -halt-on-error paper.tex", "pdftotext -bbox paper.pdf"):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True, input=b"")
    words = re.findall(r'xMax="([\d.]+)".*>(.*)</word>', (folder / "paper.html").read_text())
    return (folder / "paper.log").read_text(errors="replace"), {w: float(x) for x, w in words}


@needs_tex
def test_awkward_names_print_as_they_are_and_figures_line_up(tmp_path):
    figures = ["0.111 ± 0.010 (0.100 to 0.200)", "0.222", "-0.333 ± 0.020", "10.444"]
    rows = [[name, figure] for name, figure in zip(NAMES, figures + 6 * [""], strict=True)]
    _, words = compiled(Table(["Model", "Score"], rows, best={(1, 1)}), tmp_path, "booktabs")
    assert {"[a]", "*b", "50%&amp;#$", r"\input{none}", "a--b", "l1", "l2"} <= words.keys()
    assert any("[U+6A21]α" in word for word in words)
    edges = [words[value] for value in ("0.111", "0.222", "−0.333", "10.444")]
    assert max(edges) - min(edges) < 0.1


@needs_tex
@pytest.mark.parametrize(("rows", "columns"), [(3, 14), (90, 1)], ids=["wide", "tall"])
def test_a_large_table_fits_the_page(tmp_path, rows, columns):
    table = Table(["M", *columns * ["test_held_out"]], rows * [[80 * "m", *columns * ["0.5"]]])
    log, words = compiled(table, tmp_path, "booktabs,graphicx")
    assert not re.search("Overfull|too large", log)
    assert "0.5" in words


def test_the_best_is_bold_and_empty_columns_go():
    rows = [["a", "", "0.1", "none"], ["none", "", "0.2", "none"]]
    text = Table(["Model", "Empty", "Score", "Problems"], rows, {(1, 2)}, [3]).latex()
    assert "Model & Score \\\\\n\\midrule\na & 0.1 \\\\\nnone & {\\fontseries{b}" in text
