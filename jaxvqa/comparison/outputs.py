"""The files of a comparison."""

from pathlib import Path

from jaxvqa.comparison.figures import FIGURES
from jaxvqa.comparison.tables import TABLES, Result
from jaxvqa.evaluation.figures import save_figure
from jaxvqa.storage.files import PathLike, staged, write_json, write_text

_RECORD, _PAGE = "comparison.json", "report.html"
_ALWAYS = ("accuracy", "pairs", "diagnosis")  # the other tables and figures, only if they have rows


def possible_outputs(folder: PathLike | None) -> list[Path]:
    names = [f"{name}.{suffix}" for name in TABLES for suffix in ("md", "csv", "tex")]
    names += [f"{name}.{suffix}" for name in FIGURES for suffix in ("png", "pdf")]
    return [] if folder is None else [Path(folder, name) for name in (*names, _RECORD, _PAGE)]


def write_outputs(result: Result, page: str, folder: Path) -> list[Path]:
    """Replaces any earlier comparison in the folder, and returns the files of this one."""
    tables = {name: table(result) for name, table in TABLES.items()}
    wanted = [name for name, table in tables.items() if table.rows or name in _ALWAYS]
    replaces_another = (folder / _RECORD).exists()
    with staged(folder) as temporary:
        for name in wanted:
            tables[name].save(temporary / name)
        for name in filter(FIGURES.__contains__, wanted):
            save_figure(FIGURES[name](result), temporary / name)
        write_json(temporary / _RECORD, result)
        write_text(temporary / _PAGE, page)
        names = {path.name for path in temporary.iterdir()}
    for path in possible_outputs(folder):
        if replaces_another and path.name not in names:
            path.unlink(missing_ok=True)
    return [path for path in possible_outputs(folder) if path.name in names]
