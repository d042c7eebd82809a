"""An example as a shard holds it; and records that are made while TensorFlow is being imported."""

import contextlib
import functools
import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from data_pipelines.splits.generation import generate
from data_pipelines.splits.split import Split
from data_pipelines.workers import working_ahead
from jaxvqa.data.files.questions import question_from_json, question_to_json
from jaxvqa.data.files.scenes import scene_from_json, scene_to_json
from jaxvqa.storage.files import write_text
from jaxvqa.symbolic.questions import Example
from jaxvqa.symbolic.world import World

Record = dict[str, bytes]
_WORTH_DRAFTING = range(1000, 20_001)  # questions; a larger split would not be ready in time


def to_record(example: Example) -> Record:
    assert example.scene is not None
    return {
        "question": json.dumps(question_to_json(example.question)).encode(),
        "scene": json.dumps(scene_to_json(example.scene, derived=False)).encode(),
        "image": example.image or b"",
    }


def from_record(record: Record, world: World) -> Example:
    question = question_from_json(json.loads(record["question"]), world=world)
    scene = scene_from_json(json.loads(record["scene"]), world)
    return Example(question, scene, record["image"] or None)


def shard_folder(split: Split, data_dir: Path) -> Path:
    return data_dir / "splits" / split.fingerprint()


@contextlib.contextmanager
def drafting(splits: Iterable[Split], data_dir: Path) -> Iterator[Path]:
    """Yields a folder in which a spare core leaves the records of splits that have no shards."""
    missing = [
        split
        for split in splits
        if split.size in _WORTH_DRAFTING and not split.scenes.image_size
        if not shard_folder(split, data_dir).exists()
    ]
    with (
        tempfile.TemporaryDirectory() as name,
        working_ahead(functools.partial(_draft, Path(name)), missing, most=1),
    ):
        yield Path(name)


def drafted(split: Split, drafts: Path | None) -> list[Record] | None:
    if drafts is None or not (path := drafts / split.fingerprint()).exists():
        return None
    lines = iter(path.read_bytes().splitlines())
    return [{"question": q, "scene": s, "image": b""} for q, s in zip(lines, lines, strict=True)]


def _draft(drafts: Path, split: Split) -> None:
    records = map(to_record, generate(split, drafts))
    lines = (record[key].decode() + "\n" for record in records for key in ("question", "scene"))
    write_text(drafts / split.fingerprint(), "".join(lines))
