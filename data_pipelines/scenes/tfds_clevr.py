"""Scenes and images from a prepared copy of TFDS's `clevr`. Nothing is downloaded."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_pipelines.quiet_tensorflow import tf, tfds
from jaxvqa.data.files.scenes import scene_from_json
from jaxvqa.errors import InputError
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.scenes import Scene

_SPLITS = {"train": "train", "val": "validation"}
_FILE_NAME = re.compile(r"CLEVR_[a-z]+_(\d+)\.png")


def read(folder: Path, split: str, with_images: bool) -> Iterator[tuple[Scene, bytes | None]]:
    """The scenes of "train" or "val", in TFDS's fixed shuffled order, with their PNG files.

    `folder` is TFDS's `clevr` folder, or a version within it. TFDS drops a scene's relationships,
    so they are derived from the positions.
    """
    path = _prepared_folder(folder)
    try:
        builder = tfds.builder_from_directory(path)
    except Exception as error:  # TFDS raises many kinds for damaged metadata
        raise InputError(f"{path}: TFDS cannot open it: {error}") from error
    wanted = {"file_name", "objects"} | ({"image"} if with_images else set())
    features = builder.info.features
    if not wanted <= set(features.keys()) or _SPLITS[split] not in builder.info.splits:
        raise InputError(f"{path}: this is not TFDS's `clevr`, or it lacks {_SPLITS[split]!r}")
    names = {attribute: features["objects"][attribute].names for attribute in CLEVR.attributes}
    undecoded = {"image": tfds.decode.SkipDecoding()} if with_images else None
    try:
        records = builder.as_dataset(
            _SPLITS[split],
            decoders=tfds.decode.PartialDecoding(wanted, undecoded),
            read_config=tfds.ReadConfig(try_autocache=False),
        )
        for record in records.as_numpy_iterator():
            yield _scene(record, names, split, path), record.get("image")
    except tf.errors.OpError as error:
        raise InputError(f"{path}: a shard is missing or damaged: {error.message}") from error


def _prepared_folder(root: Path) -> Path:
    for pattern in ("", "[0-9]*/"):
        if found := sorted(root.glob(f"{pattern}dataset_info.json")):
            return found[-1].parent
    raise InputError(
        f"{root}: no prepared copy of TFDS's `clevr` is there; "
        f"make one with tfds.load('clevr', data_dir={str(root)!r})"
    )


def _scene(record: dict[str, Any], names: dict[str, list[str]], split: str, path: Path) -> Scene:
    filename = record["file_name"].decode()
    if not (match := _FILE_NAME.fullmatch(filename)):
        raise InputError(f"{path}: {filename!r} is not the name of a CLEVR image")
    columns = {key: values.tolist() for key, values in record["objects"].items()}
    for attribute, words in names.items():
        columns[attribute] = [words[label] for label in columns[attribute]]
    objects = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return scene_from_json(
        {"objects": objects, "image_index": match[1], "image_filename": filename, "split": split}
    )
