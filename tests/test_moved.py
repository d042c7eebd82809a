"""released_names.txt lists each released module, and the public names that it defined."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

LINES = (Path(__file__).parent / "released_names.txt").read_text().splitlines()


@pytest.mark.parametrize("line", LINES, ids=lambda line: line.split()[0])
def test_a_released_module_imports_with_all_of_its_names(line):
    path, *names = line.split()
    module = importlib.import_module(path)
    assert [name for name in names if not hasattr(module, name)] == []
    assert not hasattr(module, "never_was")


def test_an_old_path_and_the_new_one_are_one_module():
    import jaxvqa.parser
    from jaxvqa.models.parsers import parser

    assert jaxvqa.parser is parser
    assert parser.__name__ == parser.__spec__.name == "jaxvqa.models.parsers.parser"


@pytest.mark.parametrize(
    "script",
    [
        "from jaxvqa.evaluation.free_text import find_answer; import jaxvqa.evaluation.mentions",
        "from data_pipelines.export import Benchmark, export, layout",
        "from data_pipelines import families, export_card",
    ],
)
def test_an_old_path_may_be_the_first_import_and_brings_no_jax(script):
    check = f"import sys; {script}; assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
