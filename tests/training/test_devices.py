import os
import shutil
import signal
import socket
import time

import pytest

from jaxvqa import InputError
from jaxvqa.storage.weights import load_weights
from jaxvqa.training.devices import bind_address, slurm_devices


def coordinator():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"--coordinator=127.0.0.1:{probe.getsockname()[1]}"


@pytest.mark.slow
def test_two_processes_of_two_devices_match_one_device(tiny, tmp_path, command):
    flags = [coordinator(), "--num_processes=2", f"--export={tmp_path}/w.safetensors"]
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    folder = tmp_path / "run"
    processes = [tiny.start(folder, *flags, f"--process_id={i}", env=environment) for i in (0, 1)]
    try:
        for process in processes:
            _, errors = process.communicate(timeout=400)
            assert process.returncode == 0, errors
    finally:
        for process in processes:
            process.kill()
    assert '"devices": 4' in (folder / "results.json").read_text()
    tiny.assert_matches(folder, tolerance=2e-3)
    assert (
        load_weights(tmp_path / "w.safetensors").params.keys() == load_weights(folder).params.keys()
    )

    # The checkpoint before the last was saved from four devices; one finishes the run from it.
    shutil.rmtree(folder / "checkpoints/60")
    assert command("train", tiny.config, f"--workdir={folder}")["hardware"]["devices"] == 1
    tiny.assert_matches(folder, tolerance=2e-3)


@pytest.mark.slow
def test_sigterm_stops_a_data_build(tiny, tmp_path):
    flags = [coordinator(), "--num_processes=1", "--process_id=0", f"--data_dir={tmp_path}"]
    with tiny.start(tmp_path / "run", *flags, "--config.data.train_size=1000000") as process:
        try:
            while not any(tmp_path.glob("splits/*.lock")):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            process.terminate()
            assert process.wait(60) == -signal.SIGTERM
        finally:
            process.kill()


def test_a_coordinator_that_goes_by_name_listens_beyond_loopback():
    assert bind_address("node07:1234") == "[::]:1234"
    for address in ("127.0.0.1:1", "localhost:1", "[::1]:1"):
        assert bind_address(address) == address


@pytest.mark.parametrize(
    ("tasks", "visible", "local", "expected"),
    [
        ("1(x2)", "0,1,2,3", 0, [0, 1, 2, 3]),
        ("4(x2)", "0,1,2,3", 3, [3]),
        ("4,2", "4,5,6,7", 1, [2, 3]),
        ("4(x2)", "2", 2, [0]),  # --gpus-per-task=1
        ("4(x2)", "", 2, None),
    ],
)
def test_slurms_tasks_share_a_nodes_gpus(tasks, visible, local, expected):
    environment = {"SLURM_STEP_TASKS_PER_NODE": tasks, "CUDA_VISIBLE_DEVICES": visible}
    environment |= {"SLURM_NODEID": "1", "SLURM_LOCALID": str(local)}
    assert slurm_devices(environment) == expected
    with pytest.raises(InputError, match="shared equally"):
        slurm_devices(
            environment | {"SLURM_STEP_TASKS_PER_NODE": "2,2", "CUDA_VISIBLE_DEVICES": "0,1,2"}
        )
