import os
import shutil
import socket


def test_two_processes_of_two_devices_match_one_device(tiny, tmp_path, command):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = [f"--coordinator=127.0.0.1:{port}", "--num_processes=2"]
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

    # The checkpoint before the last was saved from four devices; one finishes the run from it.
    shutil.rmtree(folder / "checkpoints/60")
    assert command("train", tiny.config, f"--workdir={folder}")["hardware"]["devices"] == 1
    tiny.assert_matches(folder, tolerance=2e-3)
