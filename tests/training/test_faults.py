import json
import os
import shutil
import signal
import time

import filelock
import pytest

from data_pipelines.quiet_tensorflow import tf
from jaxvqa import cli
from jaxvqa.storage import checkpoints, weights
from jaxvqa.training import metrics_log

pytestmark = pytest.mark.slow


def logged(folder):
    log = folder / "metrics.jsonl"
    return log.read_text().count("\n") if log.exists() else 0


def test_sigkill_during_a_save_and_between_saves_changes_nothing(tiny, tmp_path, command):
    moments = [
        lambda: any(tmp_path.glob("checkpoints/20.*tmp*")),
        lambda: logged(tmp_path) > 43,  # within REINFORCE, whose baseline must survive
    ]
    for has_come in moments:
        with tiny.start(tmp_path) as process:
            while not has_come():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.005)
            process.kill()
        assert not (tmp_path / "results.json").exists()
    command("train", tiny.config, f"--workdir={tmp_path}")
    tiny.assert_matches(tmp_path)


def test_ctrl_c_and_sigterm_save_first(tiny, tmp_path, command, monkeypatch):
    signals = {13: signal.SIGINT, 30: signal.SIGTERM, 37: signal.SIGTERM}
    write = metrics_log.MetricsLog.write

    def write_then_signal(self, step, phase, metrics):
        write(self, step, phase, metrics)
        if step in signals:
            os.kill(os.getpid(), signals[step])

    monkeypatch.setattr(metrics_log.MetricsLog, "write", write_then_signal)
    for step in signals:
        assert cli.main(["train", tiny.config, f"--workdir={tmp_path}"]) == 130
        assert step <= checkpoints.latest(tmp_path).progress["step"] == logged(tmp_path) < step + 5
    command("train", tiny.config, f"--workdir={tmp_path}")
    tiny.assert_matches(tmp_path)


def test_a_full_disk_keeps_the_last_good_checkpoint(tiny, tmp_path, command, refusal, monkeypatch):
    save = checkpoints.ocp.training.Checkpointer.save_checkpointables

    def save_until_full(self, step, *arguments, **options):
        if step == 20:
            (tmp_path / "checkpoints/20.orbax-checkpoint-tmp").mkdir()
            raise OSError(28, "No space left on device")
        save(self, step, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(
            checkpoints.ocp.training.Checkpointer, "save_checkpointables", save_until_full
        )
        assert "the disk is full" in refusal("train", tiny.config, f"--workdir={tmp_path}")
    assert checkpoints.latest(tmp_path).progress["step"] == 10
    command("train", tiny.config, f"--workdir={tmp_path}")
    tiny.assert_matches(tmp_path)
    assert {path.name for path in (tmp_path / "checkpoints").iterdir()} == {"50", "60"}


def test_a_non_finite_loss_keeps_the_last_good_checkpoint(tiny, tmp_path, refusal):
    flags = [f"--workdir={tmp_path}", "--config.reinforce.learning_rate=1e38"]
    assert "is not finite" in refusal("train", tiny.config, *flags)
    assert checkpoints.latest(tmp_path).progress["step"] == 30


def test_the_results_of_an_unfinished_run_say_so(tiny, tmp_path, command, capsys):
    folder = shutil.copytree(tiny.reference, tmp_path / "copy")
    (folder / "results.json").unlink()
    assert "unfinished" not in command("evaluate", f"--workdir={folder}")
    shutil.rmtree(folder / "checkpoints/60")
    assert command("evaluate", f"--workdir={folder}")["unfinished"] is True
    assert cli.main(["evaluate", f"--workdir={folder}"]) == 0
    assert "is unfinished: its training stopped at step 50" in capsys.readouterr().out
    flags = ["--splits=test", "--no_images", f"--output={tmp_path}/bench"]
    command("generate", tiny.config, *flags)
    command("compare", f"--benchmark={tmp_path}/bench", f"--output={tmp_path}/out", folder)
    assert "unfinished" in (tmp_path / "out/accuracy.md").read_text()


def test_a_workdir_in_use_is_refused(tiny, tmp_path, refusal):
    with filelock.FileLock(tmp_path / ".lock"):
        assert "in use" in refusal("train", tiny.config, f"--workdir={tmp_path}")


def test_another_config_is_refused_with_the_difference(tiny, refusal):
    before = (tiny.reference / "config.json").read_text()
    message = refusal("train", tiny.config, f"--workdir={tiny.reference}", "--config.model.width=9")
    assert "model.width: 8 in the workdir, 9 now" in message
    assert (tiny.reference / "config.json").read_text() == before


@pytest.mark.parametrize("damage", ["cut", "flipped", "deleted"])
def test_a_damaged_checkpoint_is_named(tiny, tmp_path, refusal, damage):
    folder = shutil.copytree(tiny.reference, tmp_path / "copy")
    # Which of Orbax's data files hold the arrays, and where, varies from save to save.
    for path in list((folder / "checkpoints/60/params").rglob("d/*")):
        data, middle = path.read_bytes(), path.stat().st_size // 2
        path.unlink()
        if damage != "deleted":
            flipped = bytes(byte ^ 0xFF for byte in data[middle:])
            path.write_bytes(data[:middle] + flipped * (damage == "flipped"))
    assert "checkpoints/60: the checkpoint is damaged" in refusal("evaluate", f"--workdir={folder}")


def test_a_missing_checkpoint_is_named_and_nothing_is_created(tmp_path, refusal):
    assert "no such workdir" in refusal("evaluate", f"--workdir={tmp_path / 'typo'}")
    assert "holds no checkpoint" in refusal("evaluate", f"--workdir={tmp_path}")
    assert not any(tmp_path.iterdir())


def test_a_workdir_is_all_that_evaluate_needs(tiny, command):
    results = json.loads((tiny.reference / "results.json").read_text())
    assert command("evaluate", f"--workdir={tiny.reference}")["splits"] == results["splits"]


def test_tensorboard_has_the_metrics_of_the_log(tiny):
    events = map(tf.compat.v1.train.summary_iterator, map(str, tiny.reference.glob("events.*")))
    values = ((e.step, value) for each in events for e in each for value in e.summary.value)
    losses = {step: v.simple_value for step, v in values if v.tag == "supervised/loss"}
    log = map(json.loads, (tiny.reference / "metrics.jsonl").read_text().splitlines()[:30])
    assert losses == pytest.approx({line["step"]: line["loss"] for line in log})


def test_a_key_that_the_workdir_lacks_is_taken_at_its_default(tiny, tmp_path, command, refusal):
    folder = shutil.copytree(tiny.reference, tmp_path / "copy")
    stored = json.loads((folder / "config.json").read_text())
    del stored["search"], stored["data"]["shots"]
    (folder / "config.json").write_text(json.dumps(stored))
    message = refusal("train", tiny.config, f"--workdir={folder}", "--config.search.steps=5")
    assert "search.steps: 0 in the workdir, 5 now" in message
    command("train", tiny.config, f"--workdir={folder}")
    tiny.assert_matches(folder)


def test_zeros_at_the_end_of_the_log_do_not_stop_a_resume(tiny, tmp_path, command):
    folder = shutil.copytree(tiny.reference, tmp_path / "copy")
    with (folder / "metrics.jsonl").open("ab") as log:
        log.write(b'\0\0\xff\0{"step": 61}\n')
    command("train", tiny.config, f"--workdir={folder}")
    tiny.assert_matches(folder)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("supervised.batch_size=1000000000", "at most 65,536"),
        ("model.width=100000", "at most 4,096"),
        ("seed=" + "9" * 23, "at most 4,294,967,295"),
        ("seed=-1", "at least 0"),
        ("search.steps=" + "9" * 23, "at most 1,000,000,000"),
        ("data.attributes={[]}", "unknown data.attributes"),
        ("data.attributes={}", "unknown data.attributes"),
    ],
)
def test_an_absurd_value_is_refused_at_once(tiny, tmp_path, refusal, override, message):
    assert message in refusal("train", tiny.config, f"--workdir={tmp_path}", f"--config.{override}")


def test_weights_with_zeroed_tensors_are_damaged(tiny, tmp_path, command, refusal):
    path = tmp_path / "w.safetensors"
    command("train", tiny.config, f"--workdir={tiny.reference}", f"--export={path}")
    for source in (path, *weights.PRETRAINED.glob("*.safetensors")):
        (copy := tmp_path / "zeroed").write_bytes(source.read_bytes()[:-400] + bytes(400))
        assert "fails its checksum" in refusal("evaluate", f"--workdir={copy}")
