"""TFDS shards for a split, and the tf.data streams that read them."""

import contextlib
import dataclasses
import functools
import itertools
import math
import shutil
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock
from ml_collections import ConfigDict

from data_pipelines.quiet_tensorflow import tf, tfds
from data_pipelines.records import Record, drafted, from_record, shard_folder, to_record
from data_pipelines.splits.definition import define_splits
from data_pipelines.splits.generation import with_progress
from data_pipelines.splits.split import Split
from jaxvqa.data.datasets import Indexed, chunks
from jaxvqa.errors import InputError, os_errors
from jaxvqa.storage.files import atomic_path, read_json, write_json
from jaxvqa.storage.formats import FORMAT_VERSION, check_format
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.questions import Example
from jaxvqa.worlds.loading import stored_world

# A batch takes equal parts from up to this many contiguous streams. Each process reads only its
# own streams, and the batch is the same however many processes there are.
_STREAMS = 8
_SHUFFLE_BUFFER = 2048
_MANIFEST = "jaxvqa.json"


class Jaxvqa(tfds.core.dataset_builder.ShardBasedBuilder):
    """The examples of one split, in order, as CLEVR's JSON records and an optional image."""

    VERSION = tfds.core.Version(f"{FORMAT_VERSION}.0.0")

    def __init__(self, split: Split, examples: Iterator[Example | Record], data_dir: Path) -> None:
        self._split, self._examples = split, examples
        super().__init__(data_dir=data_dir)

    def _info(self) -> tfds.core.DatasetInfo:
        text = tfds.features.Tensor(shape=(), dtype=tf.string)
        features = tfds.features.FeaturesDict({"question": text, "scene": text, "image": text})
        return tfds.core.DatasetInfo(builder=self, features=features, disable_shuffling=True)

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Callable[[], Any]]]:
        # TFDS holds a shard in memory while it writes it.
        size, most = self._split.size, 200 if self._split.scenes.image_size else 2000
        shards = min(size, _STREAMS * math.ceil(size / most / _STREAMS))
        records = enumerate(
            each if isinstance(each, dict) else to_record(each) for each in self._examples
        )

        def shard(length: int) -> Callable[[], Any]:
            return lambda: itertools.islice(records, length)

        return {"examples": [shard(len(range(i, size, shards))) for i in range(shards)]}


def build_shards(
    split: Split, data_dir: Path, name: str = "split", drafts: Path | None = None
) -> Path:
    """The folder of a split's shards, written first if need be. It is whole or absent."""
    folder = shard_folder(split, data_dir)
    if folder.exists():
        return folder
    with os_errors(f"cannot use {data_dir} for data"):
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.with_suffix(".lock").touch()
    split.scenes.prerender(split.size, data_dir, name)
    with filelock.FileLock(folder.with_suffix(".lock")):
        if folder.exists():  # another run built it while this one waited
            return folder
        for abandoned in folder.parent.glob(f".partial-*-{folder.name}"):
            shutil.rmtree(abandoned)
        examples = with_progress(split, data_dir, name, drafted(split, drafts))
        with atomic_path(folder) as temporary, examples:
            builder = Jaxvqa(split, iter(examples), temporary)
            try:
                with contextlib.redirect_stdout(None):  # TFDS announces a download
                    builder.download_and_prepare(
                        download_config=tfds.download.DownloadConfig(try_download_gcs=False)
                    )
            except tf.errors.OpError as error:
                raise InputError(f"cannot write {folder}: {error.message}") from error
            examples.update(split.size - examples.n)
            shards = Path(builder.data_dir).relative_to(temporary)
            manifest = {
                "format": FORMAT_VERSION,
                "split": dataclasses.asdict(split, dict_factory=_without_world),
                "world": None if split.world is CLEVR else split.world.to_json(),
                "shards": str(shards),
                "bytes": {
                    path.name: path.stat().st_size for path in (temporary / shards).iterdir()
                },
            }
            write_json(temporary / _MANIFEST, manifest)
    return folder


def _without_world(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if name != "world"}


class Shards(Indexed):
    """A `Dataset` that streams from a folder written by `build_shards`, or is indexed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        manifest = read_json(folder / _MANIFEST)
        check_format(manifest.get("format"), folder)
        self.world = stored_world(manifest.get("world"))
        for name, size in manifest["bytes"].items():
            path = folder / manifest["shards"] / name
            if not path.is_file() or path.stat().st_size != size:
                raise self._damaged(f"{name} is missing or cut off")
        self._builder = tfds.builder_from_directory(folder / manifest["shards"])

    def __len__(self) -> int:
        return int(self._builder.info.splits["examples"].num_examples)

    def __iter__(self) -> Iterator[Example]:
        return self._decoded(self._records(0, len(self)))

    def __getitem__(self, index: int) -> Example:
        from tensorflow.python.lib.io import tf_record

        path, offset = self._places[index]
        try:
            record, _ = tf_record.tf_record_random_reader(path).read(offset)
        except tf.errors.DataLossError as error:
            raise self._damaged("a record fails its checksum") from error
        features = tf.train.Example.FromString(record).features.feature
        fields = {name: features[name].bytes_list.value[0] for name in features}
        return from_record(fields, self.world)

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Shards, (self._folder,)

    @functools.cached_property
    def _places(self) -> list[tuple[str, int]]:
        """Each record's file and offset. tf.data cannot seek, and hangs in a forked worker."""
        places = []
        for path in self._builder.info.splits["examples"].filepaths:
            with Path(path).open("rb") as shard:
                while length := shard.read(8):
                    places.append((str(path), shard.tell() - 8))
                    shard.seek(int.from_bytes(length, "little") + 8, 1)  # and two checksums
        if len(places) != len(self):
            raise self._damaged("a record has the wrong length")
        return places

    def batches(
        self, size: int, seed: int, start: int = 0, part: tuple[int, int] = (0, 1)
    ) -> Iterator[list[Example]]:
        index, parts = part
        streams = math.gcd(size, _STREAMS if len(self) >= _STREAMS else 1)
        if size < 1 or streams % parts:
            raise InputError(
                f"the number of processes, {parts}, must divide both {_STREAMS} and "
                f"a positive batch size, which is {size}"
            )
        own = range(index * streams // parts, (index + 1) * streams // parts)
        rows = size // streams
        pieces = [chunks(self._stream(k, streams, seed, start * rows), rows) for k in own]
        return (list(itertools.chain(*batch)) for batch in zip(*pieces, strict=True))

    def _stream(self, number: int, streams: int, seed: int, start: int) -> Iterator[Example]:
        begin, end = (len(self) * k // streams for k in (number, number + 1))
        records = self._records(begin, end)
        first_epoch, offset = divmod(start, end - begin)
        for epoch in itertools.count(first_epoch):
            order = zlib.crc32(f"{seed}/{number}/{epoch}".encode()) + 1
            shuffled = records.shuffle(_SHUFFLE_BUFFER // streams, order, False)
            yield from self._decoded(shuffled.skip(offset if epoch == first_epoch else 0))

    def _records(self, begin: int, end: int) -> tf.data.Dataset:
        # The loop reads ahead by itself. tf.data's tuning thread would only make closing a
        # stream wait for it, at times for a minute.
        options = tf.data.Options()
        options.autotune.enabled = False
        reading = tfds.ReadConfig(
            options=options,
            interleave_cycle_length=1,
            num_parallel_calls_for_decode=None,
            num_parallel_calls_for_interleave_files=1,
            try_autocache=False,
            skip_prefetch=True,
        )
        return self._builder.as_dataset(f"examples[{begin}:{end}]", read_config=reading)

    def _decoded(self, records: tf.data.Dataset) -> Iterator[Example]:
        try:
            for block in records.batch(32).as_numpy_iterator():
                for values in zip(*block.values(), strict=True):
                    yield from_record(dict(zip(block, values, strict=True)), self.world)
        except tf.errors.DataLossError as error:
            raise self._damaged("a record fails its checksum") from error

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"{self._folder}: {cause}; delete that folder and it will be made again")


def load_shards(
    data: ConfigDict, data_dir: Path, prefix: str = "", drafts: Path | None = None
) -> dict[str, Shards]:
    """Streams of the splits whose names begin with `prefix`, built first where they are missing."""
    wanted = {name: split for name, split in define_splits(data).items() if name.startswith(prefix)}
    # Last first, as `drafts` fills from the first on.
    built = {n: build_shards(s, Path(data_dir), n, drafts) for n, s in reversed(wanted.items())}
    return {name: Shards(built[name]) for name in wanted}
