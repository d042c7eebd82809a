"""The `run` script, with a stand-in for Python that installs nothing."""

import shutil
import subprocess
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

RUN = Path(__file__).parents[1] / "run"
PYTHON = """#!/bin/sh
case "$1 $2" in
  -V*) echo "Python 3.8.0" ;;
  -c*) exit $TOO_OLD ;;
  "-m venv") mkdir -p "$3/bin"; touch "$3/pyvenv.cfg"; cp "$0" "$3/bin/python" ;;
  "-m pip") touch "$0.half$PIP_FAILS"; echo "$@" >>"$0.asked"; exit $PIP_FAILS ;;
esac
"""


def run(folder, too_old=0, pip_fails=0, script=RUN):
    (python := folder / "python").write_text(PYTHON)
    python.chmod(0o755)
    (tools := folder / "tools").mkdir(exist_ok=True)  # and no uv
    for name in ("bash", "dirname", "rm", "cp", "mkdir", "touch", "echo"):
        if not (tools / name).exists():
            (tools / name).symlink_to(shutil.which(name))
    environment = {"PATH": str(tools), "PYTHON": str(python), "JAXVQA_VENV": str(folder / "venv")}
    environment |= {"TOO_OLD": str(too_old), "PIP_FAILS": str(pip_fails)}
    return subprocess.run([script, "echo", "ran"], env=environment, capture_output=True, text=True)


def test_an_old_python_is_named_before_anything_is_made(tmp_path):
    done = run(tmp_path, too_old=1)
    assert done.returncode == 2
    assert "3.11 or later" in done.stderr and "3.8.0" in done.stderr
    assert not (tmp_path / "venv").exists()


def test_a_half_made_environment_is_made_again_and_a_whole_one_is_kept(tmp_path):
    assert run(tmp_path, pip_fails=1).stdout == ""
    assert run(tmp_path).stdout == "ran\n"
    assert not (tmp_path / "venv/bin/python.half1").exists()
    assert run(tmp_path, pip_fails=1).stdout == "ran\n"


def test_the_tested_versions_are_installed_and_again_when_they_change(tmp_path):
    for name in ("run", "pyproject.toml", "constraints.txt"):
        shutil.copy(RUN.with_name(name), tmp_path)
    for pin in ("jax==1", "jax==1", "jax==2"):
        (tmp_path / "constraints.txt").write_text(pin)
        assert run(tmp_path, script=tmp_path / "run").stdout == "ran\n"
    asked = (tmp_path / "venv/bin/python.asked").read_text()
    assert asked.count(f"--constraint {tmp_path}/constraints.txt") == 2


def test_every_dependency_has_a_tested_version_within_its_bounds():
    lines = RUN.with_name("constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if line[0] != "#"]
    project = tomllib.loads(RUN.with_name("pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        pinned = [p for p in pins if canonicalize_name(p.name) == canonicalize_name(wanted.name)]
        assert pinned, wanted
        assert all(next(iter(pin.specifier)).version in wanted.specifier for pin in pinned)
