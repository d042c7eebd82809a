"""Checkpoints that cannot be had or read."""

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy

from jaxvqa.errors import InputError
from jaxvqa.nn.hub_weights import HubCheckpoint


def test_an_unreachable_hub_is_reported_with_what_to_do(monkeypatch):
    def refuse(*_, revision):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(InputError, match=r"no route.*hf download some/model.*pretrained=DIR"):
        HubCheckpoint("some/model").tensors()


def test_a_pinned_checkpoint_asks_the_hub_only_for_what_the_cache_lacks(tmp_path, monkeypatch):
    def refuse(*_, revision):
        raise ConnectionError(f"no route to {revision}")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    checkpoint = HubCheckpoint("some/model", revision := "a" * 40)
    advice = f"no route to {revision}.*hf download some/model --revision {revision}.*{tmp_path}"
    with pytest.raises(InputError, match=advice):
        checkpoint.tensors()
    (folder := tmp_path / "models--some--model/snapshots" / revision).mkdir(parents=True)
    safetensors.numpy.save_file({"w": np.ones(1), "x": np.ones(1)}, folder / "model.safetensors")
    assert list(checkpoint.tensors(skip="w")) == ["x"]


def test_a_hub_name_falls_through_to_the_format_that_it_has(tmp_path, monkeypatch):
    (tmp_path / "model.safetensors.index.json").write_text('{"weight_map": {"w": "1.safetensors"}}')
    safetensors.numpy.save_file({"w": np.arange(3.0)}, tmp_path / "1.safetensors")

    def download(_, name, revision):
        if not (tmp_path / name).exists():
            raise huggingface_hub.errors.EntryNotFoundError(name)
        return str(tmp_path / name)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert HubCheckpoint("some/model").tensors()["w"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.safetensors", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("model.safetensors", safetensors.numpy.save({"w": np.ones(9)})[:-8], "cut off"),
        ("model.safetensors.index.json", b"[]", "not a JSON object"),
        ("notes.txt", b"", "has no model.safetensors or"),
    ],
)
def test_bad_weight_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        HubCheckpoint(str(tmp_path)).tensors()


def test_a_folder_of_another_model_or_without_a_vocabulary(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(InputError, match="model_type is 'bert', not 'vilt'"):
        HubCheckpoint(str(tmp_path)).config("vilt")
    with pytest.raises(InputError, match=r"has no tokenizer\.json"):
        HubCheckpoint(str(tmp_path)).tokenizer()
