from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "own_parser.py"


def test_the_example_learns_one_hop_and_reopens(command, tmp_path):
    sizes = [f"--config.data.{split}_size=200" for split in ("train", "val", "test")]
    flags = [*sizes, "--config.data.test_hops=1", "--config.reinforce.steps=2"]
    trained = command("train", f"--config={EXAMPLE}", f"--workdir={tmp_path}", *flags)
    assert trained["splits"]["test_1hop"]["program_accuracy"] >= 0.95
    reopened = command("evaluate", f"--workdir={tmp_path}", f"--code={EXAMPLE}")
    assert reopened["splits"] == trained["splits"]
