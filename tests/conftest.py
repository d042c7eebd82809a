import contextlib
import io
import json
import os
import tempfile
from pathlib import Path

import hypothesis
import pytest

from jaxvqa import cli

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# Data and compiled code are shared by the tests of one run, and kept out of the user's cache.
if "PYTEST_XDIST_WORKER" not in os.environ:  # workers inherit the folder
    _CACHE = tempfile.TemporaryDirectory(prefix="jaxvqa-tests-")
    os.environ["JAXVQA_CACHE"] = _CACHE.name
# Two workers and their subprocesses would each claim three quarters of a GPU's memory.
os.environ.update(JAX_PLATFORMS="cpu", CUDA_VISIBLE_DEVICES="")
# Most tests spend longer on compiling than on running.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=1")
cli.set_process_defaults()


@pytest.fixture(scope="session")
def real_data():
    """The folder of real CLEVR and CLEVR-Math samples, which is kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("real CLEVR samples are not at ../shared/data")
    return folder


def _from_the_hub(name):
    import huggingface_hub

    try:
        huggingface_hub.hf_hub_download(name, "config.json")
    except huggingface_hub.errors.LocalEntryNotFoundError:
        pytest.skip(f"{name} cannot be fetched from the Hugging Face hub")
    return name


@pytest.fixture(scope="session")
def smolvlm():
    pytest.importorskip("torch")
    return _from_the_hub("HuggingFaceTB/SmolVLM-256M-Instruct")


@pytest.fixture(scope="session")
def siglip():
    pytest.importorskip("torch")
    return _from_the_hub("google/siglip-base-patch16-224")


@pytest.fixture(scope="session")
def photograph_networks():
    return [*map(_from_the_hub, ["google/owlvit-base-patch32", "google/siglip-base-patch16-224"])]


@pytest.fixture(scope="session")
def command():
    """Runs a `jaxvqa` command in this process and returns its JSON."""

    def run(*words):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            assert cli.main([*map(str, words), "--json"]) == 0
        return json.loads(output.getvalue())

    return run


@pytest.fixture
def refusal(capsys):
    """Runs a command that must exit with status 2, and returns its message."""

    def run(*words):
        capsys.readouterr()
        assert cli.main(list(map(str, words))) == 2
        output, errors = capsys.readouterr()
        assert not output
        assert "Traceback" not in errors
        return errors[errors.rindex("error: ") :]

    return run
