import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from jaxvqa.storage.weights import load_weights

ROOT = Path(__file__).parents[2]


class Tiny:
    """The tiny experiment, with one undisturbed run to compare others with."""

    config = f"--config={ROOT / 'tests/tiny.py'}"

    def __init__(self, reference):
        self.reference = reference

    def start(self, workdir, *flags, **options):
        command = [sys.executable, ROOT / "launch/train.py", self.config, f"--workdir={workdir}"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*command, *flags], **pipes, **options)

    def assert_matches(self, workdir, tolerance=0.0):
        ours, theirs = load_weights(workdir).params, load_weights(self.reference).params
        for name, array in theirs.items():
            np.testing.assert_allclose(ours[name], array, rtol=0, atol=tolerance, err_msg=name)
        logs = [(w / "metrics.jsonl").read_text().splitlines() for w in (workdir, self.reference)]
        for line, expected in zip(*logs, strict=True):
            assert json.loads(line) == pytest.approx(json.loads(expected), abs=tolerance)
        results = [json.loads((w / "results.json").read_text()) for w in (workdir, self.reference)]
        for key in ("splits", "steps", "validation"):
            assert results[0][key] == results[1][key]


@pytest.fixture(scope="session")
def tiny(command, tmp_path_factory):
    reference = tmp_path_factory.mktemp("reference")
    command("train", Tiny.config, f"--workdir={reference}")
    return Tiny(reference)
