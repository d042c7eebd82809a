import itertools
import pickle
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from data_pipelines import load_splits, records
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.scenes.sources import SceneSource
from data_pipelines.shards import Shards, build_shards
from data_pipelines.splits.definition import define_splits
from data_pipelines.splits.generation import generate
from data_pipelines.splits.split import Split
from jaxvqa import ExampleList, load_config
from jaxvqa.errors import InputError

pytestmark = pytest.mark.slow

SPLIT = Split(200, SceneSource(SceneSampler()), hops=(1, 2))
BUILD = """
import sys, pathlib
from data_pipelines.shards import build_shards
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.scenes.sources import SceneSource
from data_pipelines.splits.split import Split
build_shards(Split(3000, SceneSource(SceneSampler())), pathlib.Path(sys.argv[1]))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build_shards(SPLIT, tmp_path_factory.mktemp("data"))


def indices(batches, count):
    return [[e.question.question_index for e in b] for b in itertools.islice(batches, count)]


def test_shards_hold_the_examples_in_order(folder):
    assert list(Shards(folder)) == list(generate(SPLIT, folder))


def test_an_epoch_has_each_example_once_and_the_next_has_another_order(folder):
    batches = indices(Shards(folder).batches(40, seed=0), 10)
    assert sorted(itertools.chain(*batches[:5])) == list(range(200))
    assert batches[:5] != batches[5:]
    assert batches[:2] != indices(Shards(folder).batches(40, seed=1), 2)


def test_batches_resume_and_divide_among_hosts(folder):
    shards = Shards(folder)
    whole = indices(shards.batches(16, 0), 16)
    assert indices(shards.batches(16, 0, start=13), 3) == whole[13:]
    first, second = (indices(shards.batches(16, 0, part=(i, 2)), 16) for i in (0, 1))
    assert [a + b for a, b in zip(first, second, strict=True)] == whole


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-9] + b"123456789"])
def test_a_cut_off_or_altered_shard_is_detected(folder, tmp_path, damage):
    copy = shutil.copytree(folder, tmp_path / "copy")
    shard = min(copy.rglob("*.tfrecord*"))
    shard.write_bytes(damage(shard.read_bytes()))
    with pytest.raises(InputError, match="delete that folder"):
        list(Shards(copy))


def test_a_killed_build_leaves_nothing_and_two_builds_at_once_leave_one_whole(tmp_path):
    command = [sys.executable, "-c", BUILD, tmp_path]
    split = Split(3000, SceneSource(SceneSampler()))
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as killed:
        while not any(tmp_path.rglob("*.tfrecord*")):
            assert killed.poll() is None
            time.sleep(0.01)
        killed.kill()
    assert not (tmp_path / "splits" / split.fingerprint()).exists()
    (abandoned,) = tmp_path.glob("splits/.partial*")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as rival:
        while abandoned.exists():  # the rival clears it away once it holds the lock
            assert rival.poll() is None
            time.sleep(0.01)
        folder = build_shards(split, tmp_path)
    assert rival.returncode == 0
    assert list(Shards(folder)) == list(generate(split, tmp_path))
    assert not any(tmp_path.glob("splits/.partial*"))


def test_splits_in_memory_are_the_shards_examples_and_train_without_tensorflow(tmp_path):
    tiny = Path(__file__).parents[1] / "tiny.py"
    configs = (load_config(tiny, {"data.in_memory": flag}) for flag in (False, True))
    shards, held = (load_splits(config, tmp_path) for config in configs)
    assert {k: list(v) for k, v in held.items()} == {k: list(v) for k, v in shards.items()}
    script = f"""
import sys
sys.modules["tensorflow"] = None
from jaxvqa import cli
flags = ["--config.data.in_memory=true", "--config.reinforce.steps=0"]
assert cli.main(["train", "--config", {str(tiny)!r}, "--workdir=workdir", *flags]) == 0
assert cli.main(["evaluate", "--workdir=workdir"]) == 0
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_shards_are_indexed_in_their_order_and_pickle(folder):
    shards = pickle.loads(pickle.dumps(Shards(folder)))
    assert [shards[index] for index in range(len(shards))] == list(generate(SPLIT, folder))
    assert shards[-1].question.question_index == 199
    with pytest.raises(IndexError):
        shards[200]


@pytest.mark.filterwarnings("ignore:os.fork", "ignore:This DataLoader will create")
@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("in_memory", [False, True])
def test_pytorch_loads_a_split(folder, workers, in_memory):
    data = pytest.importorskip("torch.utils.data")
    expected = list(Shards(folder))
    split = ExampleList(expected) if in_memory else Shards(folder)
    batches = list(data.DataLoader(split, batch_size=64, shuffle=True, num_workers=workers))
    assert list(map(len, batches)) == [64, 64, 64, 8]
    seen = list(itertools.chain(*batches))
    assert seen != expected
    assert sorted(seen, key=lambda example: example.question.question_index) == expected


def test_shards_from_a_side_process_hold_the_same_examples(tmp_path, monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    split = define_splits(load_config("nsvqa_1hop").data)["test_1hop"]
    expected = list(generate(split, tmp_path))
    with records.drafting([split], tmp_path) as drafts:
        deadline = time.monotonic() + 120
        while not records.drafted(split, drafts) and time.monotonic() < deadline:
            time.sleep(0.1)
        monkeypatch.setattr("data_pipelines.splits.generation.generate", None)
        assert list(Shards(build_shards(split, tmp_path, drafts=drafts))) == expected
