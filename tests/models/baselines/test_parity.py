"""Our CLIP, SigLIP and ViLT against transformers' PyTorch models, through files on disk."""

import json
import os

import jax
import numpy as np
import pytest
import safetensors.numpy
from flax import nnx

if not os.environ.get("CI"):
    pytest.importorskip("torch", reason="parity tests need the `parity` extra")

import torch
import transformers

from benchmarks import baseline_parity as parity
from data_pipelines import SceneSampler, picture
from jaxvqa.config import load_config
from jaxvqa.data.datasets import ExampleList
from jaxvqa.data.images import encode_png
from jaxvqa.errors import InputError
from jaxvqa.models.baselines import task as classifier_task
from jaxvqa.models.baselines.preprocessing import Preprocessor
from jaxvqa.models.baselines.spec import BaselineSpec
from jaxvqa.models.baselines.vilt import Vilt
from jaxvqa.nn.clip import Clip
from jaxvqa.nn.parameters import params_of
from jaxvqa.nn.siglip import Siglip
from jaxvqa.nn.transformer import extend_positions
from jaxvqa.symbolic.questions import Example, Question

pytestmark = pytest.mark.slow

WORDS = 400
TOWER = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
# The grid of positions is 4×4: as it is, stretched, shrunk, and reduced to one row.
VILT_INPUTS = parity.make_inputs(WORDS, [9, 4, 2, 7], [(32, 32), (32, 56), (40, 16), (8, 24)])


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
    assert_close(parity.compare_vilt(str(tmp_path), VILT_INPUTS))


def test_parity_check_notices_a_wrong_activation(tmp_path, monkeypatch):
    monkeypatch.setitem(parity.vilt.ACTIVATIONS, "gelu", jax.nn.gelu)  # the tanh approximation
    torch_vilt().save_pretrained(tmp_path)
    monkeypatch.setattr(parity, "_compare_training", lambda *_: {})  # slow, and not needed here
    differences = parity.compare_vilt(str(tmp_path), VILT_INPUTS)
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


def test_parity_loader_reports_every_bad_tensor_at_once(tmp_path):
    torch_clip().save_pretrained(tmp_path)
    tensors = safetensors.numpy.load_file(tmp_path / "model.safetensors")
    tensors["stray.weight"] = tensors.pop("logit_scale")
    tensors["text_projection.weight"] = np.zeros((32, 16), np.float32)
    tensors["visual_projection.weight"] = np.full((16, 24), np.nan, np.float32)
    safetensors.numpy.save_file(tensors, tmp_path / "model.safetensors")
    with pytest.raises(InputError) as caught:
        Clip.from_pretrained(str(tmp_path))
    assert str(caught.value).split("\n  ")[1:] == [
        "misshapen: text_projection.weight is (32, 16), not (16, 32)",
        "missing: logit_scale",
        "not finite: visual_projection.weight",
        "unexpected: stray.weight",
    ]


# Checkpoints as old as these two give sizes as bare numbers.
@pytest.mark.parametrize(
    ("kind", "make", "processor", "settings"),
    [
        ("clip", torch_clip, "CLIP", {"size": 24, "crop_size": 24}),
        ("vilt", torch_vilt, "Vilt", {"size": 32, "size_divisor": 8}),
    ],
)
def test_parity_of_tokens_and_pixels(tmp_path, kind, make, processor, settings):
    parity.save_checkpoint(make(), tmp_path)
    settings = {**settings, "feature_extractor_type": f"{processor}FeatureExtractor"}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    texts = ["Remove all red cubes. How many objects are left?", "How many spheres?"]
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, shape, np.uint8) for shape in [(40, 60, 3), (70, 50, 3)]]
    model = load_config(f"{kind}_1hop").model.to_dict() | {"pretrained": str(tmp_path)}
    preprocessor = Preprocessor(BaselineSpec.from_config(model, []))
    examples = [
        Example(Question(t, 0), image=encode_png(i)) for t, i in zip(texts, images, strict=True)
    ]
    ours = preprocessor.normalise(preprocessor(examples, 1))

    tokens = transformers.AutoTokenizer.from_pretrained(tmp_path)(texts).input_ids
    assert [row[:n].tolist() for row, n in zip(ours.tokens, ours.lengths, strict=True)] == tokens
    theirs = getattr(transformers, f"{processor}ImageProcessorPil").from_pretrained(tmp_path)
    for image, pixels, (height, width) in zip(images, ours.pixels, ours.image_sizes, strict=True):
        [expected] = theirs(image).pixel_values
        np.testing.assert_allclose(pixels[:height, :width], expected.transpose(1, 2, 0), atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "make", "ours", "table"),
    [
        ("clip", torch_clip, Clip, "text.positions.embedding"),
        ("vilt", torch_vilt, Vilt, "text_positions.embedding"),
    ],
)
def test_parity_of_a_paper_config_with_its_checkpoint(tmp_path, kind, make, ours, table):
    """Training starts from the checkpoint's weights; a long question needs more positions."""
    parity.save_checkpoint(make(), tmp_path)
    splits = {"train": ExampleList([Example(Question("red " * 88, 0, answer=1))])}
    config = load_config(f"{kind}_1hop")
    config.model.pretrained = str(tmp_path)
    with pytest.raises(InputError, match=r"90 tokens long, .* (77|40) text positions"):
        classifier_task.build(config, splits)

    config.model.text_positions = 90
    params = classifier_task.build(config, splits).init()
    assert len(params[f"backbone.{table}"]) == 90
    for name, expected in params_of(ours.from_pretrained(str(tmp_path))).items():
        found = np.asarray(params[f"backbone.{name}"])
        np.testing.assert_array_equal(found[: len(expected)] if name == table else found, expected)


def torch_siglip():
    torch.manual_seed(0)
    config = transformers.SiglipConfig(
        text_config={**TOWER, "vocab_size": WORDS, "max_position_embeddings": 24},
        vision_config={**TOWER, "image_size": 32, "patch_size": 8},
    )
    return parity.randomise(transformers.SiglipModel(config))


def test_siglip_parity_with_gradients(tmp_path):
    torch_siglip().save_pretrained(tmp_path)
    inputs = parity.make_inputs(WORDS, [9, 4, 2], [(32, 32)] * 3)
    assert_close(parity.compare_siglip(str(tmp_path), inputs))


def test_siglip_parity_on_its_published_weights_and_real_sentences(siglip):
    pytest.importorskip("sentencepiece")
    inputs = parity.real_inputs(siglip)
    differences = parity.compare_siglip(siglip, inputs, training=False)
    assert max(each.relative for each in differences.values()) <= parity.TOLERANCE
    # Its hidden states reach 900, where neighbouring float32 values are 6e-5 apart.
    assert_close({name: each for name, each in differences.items() if "states" not in name})

    model = load_config("siglip", {"model.frozen": False}).model.to_dict()
    preprocessor = Preprocessor(BaselineSpec.from_config(model, []))
    images = (encode_png(picture(SceneSampler().sample(index))) for index in range(2))
    examples = [
        Example(Question(t, 0), image=i) for t, i in zip(parity.SENTENCES, images, strict=True)
    ]
    ours = preprocessor.normalise(preprocessor(examples, 1))
    np.testing.assert_allclose(ours.pixels, inputs.pixels, atol=1e-5)
    for row, length, expected in zip(ours.tokens, inputs.lengths, inputs.tokens, strict=True):
        assert np.trim_zeros(row).tolist() == expected[:length].tolist()


def test_siglip_reads_a_short_text_alike_beside_a_longer_one_than_it_was_made_for(tmp_path):
    torch_siglip().save_pretrained(tmp_path)
    model, inputs = (
        Siglip.from_pretrained(str(tmp_path)),
        parity.make_inputs(WORDS, [5, 30], [(8, 8)] * 2),
    )
    embed = nnx.jit(lambda model, *text: model.text(*text)[:1])
    alone = embed(model, inputs.tokens[:1, :5], inputs.lengths[:1])
    extend_positions(model.text.positions, 30)
    np.testing.assert_allclose(embed(model, inputs.tokens, inputs.lengths), alone, atol=1e-5)
