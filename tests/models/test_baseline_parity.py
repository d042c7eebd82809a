"""Our CLIP and ViLT against transformers' PyTorch models, through files on disk."""

import os

import jax
import numpy as np
import pytest
from flax import nnx

if not os.environ.get("CI"):
    pytest.importorskip("torch", reason="parity tests need the `parity` extra")

import torch
import transformers

from benchmarks import baseline_parity as parity
from jaxvqa.errors import InputError
from jaxvqa.models.clip import Clip
from jaxvqa.models.vilt import Vilt

WORDS = 50
TOWER = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}


def torch_clip(eos_token_id=WORDS - 1):
    torch.manual_seed(0)
    config = transformers.CLIPConfig(
        text_config={**TOWER, "vocab_size": WORDS, "bos_token_id": 0, "eos_token_id": eos_token_id},
        vision_config={**TOWER, "hidden_size": 24, "image_size": 24, "patch_size": 8},
        projection_dim=16,
    )
    return parity.randomise(transformers.CLIPModel(config))


def torch_vilt(kind=transformers.ViltForMaskedLM):
    torch.manual_seed(0)
    config = transformers.ViltConfig(**TOWER, vocab_size=WORDS, image_size=32, patch_size=8)
    return parity.randomise(kind(config))


def assert_close(differences):
    assert np.max(list(differences.values())) <= parity.TOLERANCE, differences


def assert_same_weights(a, b):
    jax.tree.map(np.testing.assert_array_equal, nnx.state(a), nnx.state(b))


# The published config gives 2 by mistake, and transformers then pools by another rule.
@pytest.mark.parametrize("eos_token_id", [WORDS - 1, 2])
def test_clip_parity_with_padded_text(tmp_path, eos_token_id):
    torch_clip(eos_token_id).save_pretrained(tmp_path)
    inputs = parity.make_inputs(WORDS, [9, 4, 2], [(24, 24)] * 3)
    assert_close(parity.compare_clip(str(tmp_path), inputs))


def test_vilt_parity_with_padded_text_and_images_of_many_shapes(tmp_path):
    torch_vilt().save_pretrained(tmp_path)
    # The grid of positions is 4×4: as it is, stretched, shrunk, and reduced to one row.
    inputs = parity.make_inputs(WORDS, [9, 4, 2, 7], [(32, 32), (32, 56), (40, 16), (8, 24)])
    assert_close(parity.compare_vilt(str(tmp_path), inputs))


def test_parity_check_notices_a_wrong_activation(tmp_path, monkeypatch):
    monkeypatch.setitem(parity.vilt.ACTIVATIONS, "gelu", jax.nn.gelu)  # the tanh approximation
    torch_vilt().save_pretrained(tmp_path)
    differences = parity.compare_vilt(str(tmp_path), parity.make_inputs(WORDS, [5], [(16, 16)]))
    assert differences["states"].absolute > parity.TOLERANCE


@pytest.mark.parametrize(
    ("make", "ours", "constant"),
    [
        (torch_clip, Clip, "text_model.embeddings.position_ids"),
        (torch_vilt, Vilt, "vilt.embeddings.text_embeddings.position_ids"),
    ],
)
def test_parity_of_pickled_sharded_and_plain_files(tmp_path, make, ours, constant):
    model = make()
    model.save_pretrained(tmp_path / "plain")
    model.save_pretrained(tmp_path / "shards", max_shard_size="20KB")
    assert (tmp_path / "shards/model.safetensors.index.json").exists()
    model.config.save_pretrained(tmp_path / "pickled")
    state = {**model.state_dict(), constant: torch.arange(40)[None]}
    torch.save(state, tmp_path / "pickled/pytorch_model.bin")
    plain = ours.from_pretrained(str(tmp_path / "plain"))
    for other in "shards", "pickled":
        assert_same_weights(ours.from_pretrained(str(tmp_path / other)), plain)


@pytest.mark.parametrize("kind", ["ViltModel", "ViltForQuestionAnswering"])
def test_parity_of_vilt_under_other_heads_in_bfloat16(tmp_path, kind):
    model = torch_vilt(getattr(transformers, kind)).to(torch.bfloat16)
    model.save_pretrained(tmp_path)
    kernel = Vilt.from_pretrained(str(tmp_path)).pooler.kernel[...]
    assert kernel.dtype == np.float32
    np.testing.assert_array_equal(kernel.T, model.base_model.pooler.dense.weight.detach().float())


def test_parity_loader_refuses_a_pickle_of_more_than_tensors(tmp_path):
    torch_clip().config.save_pretrained(tmp_path)
    torch.save({"path": tmp_path}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"pytorch_model\.bin: .* more than tensors"):
        Clip.from_pretrained(str(tmp_path))
