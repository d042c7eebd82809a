"""A benchmark's folder while it is written: its splits, and then its world, card and manifest."""

import contextlib
import dataclasses
import os
import re
import shutil
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tqdm

import jaxvqa
from data_pipelines.export.card import dataset_card
from data_pipelines.export.harnesses import write_lmms_task, write_vlmevalkit_table
from data_pipelines.export.layout import ExportItem, Layout
from jaxvqa.data.benchmarks import WORLD_FILE
from jaxvqa.errors import InputError, os_errors
from jaxvqa.storage.files import atomic_path, file_digest, write_json, write_text
from jaxvqa.storage.formats import FORMAT_VERSION
from jaxvqa.storage.outputs import MANIFEST
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.world import World

FORMATS = ("clevr", "parquet")


def new_manifest(
    name: str, format: str, data: dict[str, Any], inputs: Iterable[Path]
) -> dict[str, Any]:
    """`data` defines the splits, and has their `seed`."""
    return {
        "format": FORMAT_VERSION,
        "generator": "jaxvqa",
        "version": jaxvqa.__version__,
        # It becomes part of file names and of the harnesses' task names.
        "name": re.sub(r"\W+", "_", name, flags=re.ASCII),
        "layout": format,
        "seed": data["seed"],
        "data": data,
        "inputs": {str(path): file_digest(path) for path in inputs},
        "splits": {},
    }


@dataclasses.dataclass(frozen=True)
class NewFolder:
    root: Path
    manifest: dict[str, Any]
    world: World
    most_in_table: int | None  # questions of a split that gets a VLMEvalKit table

    def add(self, name: str, items: Iterable[ExportItem], size: int) -> dict[str, Any]:
        """Writes a split of `size` questions, and returns its summary."""
        layout = Layout(self.root, name, self.world)
        info = {key: self.manifest[key] for key in ("generator", "version", "name", "seed")}
        with tqdm.tqdm(items, name, size, mininterval=1) as progress:
            self.manifest["splits"][name] = summary = layout.write(progress, info)
        self._convert(layout, size)
        return summary

    def _convert(self, layout: Layout, size: int) -> None:
        parquet = []
        if self.manifest["layout"] == "parquet":
            from data_pipelines.export.parquet import write_parquet

            parquet = write_parquet(layout)
        if layout.name.startswith("test") and layout.pictures:
            write_lmms_task(layout, self.manifest["name"], parquet)
            if size <= (self.most_in_table or size):
                write_vlmevalkit_table(layout, self.manifest["name"])
            else:
                warnings.warn(
                    f"{layout.name} gets no VLMEvalKit table, which would hold a copy of an image "
                    f"for each of its {size:,} questions",
                    stacklevel=2,
                )
        if parquet:
            for folder in layout.pictures.values():
                shutil.rmtree(folder.parent)


@contextlib.contextmanager
def new_folder(
    output: Path, manifest: dict[str, Any], world: World, most_in_table: int | None = None
) -> Iterator[NewFolder]:
    """Writes `output`, whole or not at all. The block adds the splits."""
    with atomic_path(output.resolve()) as root:
        root.mkdir()
        yield NewFolder(root, manifest, world, most_in_table)
        if world is not CLEVR:
            write_json(root / WORLD_FILE, world.to_json())
        write_text(root / "README.md", dataset_card(root, manifest))
        files = sorted(path for path in root.rglob("*") if path.is_file())
        manifest["files"] = {path.relative_to(root).as_posix(): file_digest(path) for path in files}
        write_json(root / MANIFEST, manifest)


def check_output(output: Path) -> None:
    output = output.resolve()
    with os_errors(f"cannot write {output}"):
        if output.exists() and not (output.is_dir() and not any(output.iterdir())):
            raise InputError(f"{output} exists and is not an empty folder; choose another --output")
        if output == Path.cwd() or os.path.ismount(output):
            raise InputError(f"{output} cannot be replaced in one step; name a folder inside it")
