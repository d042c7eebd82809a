"""A split as parquet files that Hugging Face's `datasets` loads, pictures included."""

import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from data_pipelines.export.layout import Layout
from jaxvqa.data.datasets import chunks
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.questions import Question
from jaxvqa.symbolic.world import World

# Answers are text, as in CLEVR's release, since one split may hold numbers and words.
_COLUMNS = {
    "question_index": "int64",
    "question": "string",
    "answer": "string",
    "hops": "int64",
    "template": "string",
    "program": "string",
    "image_index": "int64",
    "image_filename": "string",
}
_PICTURE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
# A file of full-size pictures comes to about 300 MB, and a row group to 15 MB.
_GROUPS_PER_FILE = 20
_ROWS_WITH_PICTURES, _ROWS_WITHOUT = 100, 10_000


def write_parquet(layout: Layout) -> list[Path]:
    pictures = list(layout.pictures)
    schema = _schema(pictures)
    rows = (
        to_row(question, layout.world)
        | {kind: _picture(layout, kind, question) for kind in pictures}
        for question in layout.questions()
    )
    groups = chunks(rows, _ROWS_WITH_PICTURES if pictures else _ROWS_WITHOUT)
    (layout.root / "data").mkdir(exist_ok=True)
    paths: list[Path] = []
    for first in groups:
        paths.append(layout.root / "data" / f"{layout.name}-{len(paths):05d}.parquet")
        with pq.ParquetWriter(paths[-1], schema) as writer:
            for group in itertools.chain([first], itertools.islice(groups, _GROUPS_PER_FILE - 1)):
                writer.write_table(pa.Table.from_pylist(group, schema))
    return paths


def to_row(question: Question, world: World) -> dict[str, Any]:
    return {
        "question_index": question.question_index,
        "question": question.text,
        "answer": str(question.answer),
        "hops": question.hops,
        "template": question.template,
        "program": question.program and " ".join(programs.to_flat(question.program, world)),
        "image_index": question.image_index,
        "image_filename": question.image_filename,
    }


def _picture(layout: Layout, kind: str, question: Question) -> dict[str, Any]:
    return {"bytes": layout.picture(kind, question), "path": question.image_filename}


def _schema(pictures: Iterable[str]) -> pa.Schema:
    fields = {name: pa.type_for_alias(dtype) for name, dtype in _COLUMNS.items()}
    features = {name: {"dtype": dtype, "_type": "Value"} for name, dtype in _COLUMNS.items()}
    for name in pictures:
        fields[name], features[name] = _PICTURE, {"_type": "Image"}
    # Without this, `datasets` gives a picture as a dictionary of bytes.
    return pa.schema(fields, {"huggingface": json.dumps({"info": {"features": features}})})
