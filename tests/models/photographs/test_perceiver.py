"""Perception of photographs against transformers' PyTorch models, from bytes and phrases on."""

import io
import json
import math
import os
import string
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from PIL import Image

if not os.environ.get("CI"):
    pytest.importorskip("torch", reason="parity tests need the `parity` extra")

import torch
import transformers

from benchmarks import baseline_parity as parity
from jaxvqa.errors import InputError
from jaxvqa.models.photographs import networks
from jaxvqa.models.photographs.perceiver import OWLVIT, OpenPerceiver
from jaxvqa.nn.hub_weights import HubCheckpoint

PHOTOGRAPH = (Path(__file__).parents[3] / "docs/images/photograph.jpg").read_bytes()
IMAGE = Image.open(io.BytesIO(PHOTOGRAPH))
PHRASES = ["a red cup", "a red", "Spoon", "a red cube", "a red cup", "abcdefg hijklmn"]
TOWER = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
VISION = {**TOWER, "image_size": 32, "patch_size": 8}


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    """A small OWL-ViT that reads a letter a token, and a small SigLIP, with random weights."""
    owlvit, siglip = tmp_path_factory.mktemp("owlvit"), tmp_path_factory.mktemp("siglip")
    letters = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    tokens = [*letters, "<|startoftext|>", "<|endoftext|>"]
    (owlvit / "vocab.json").write_text(json.dumps({t: n for n, t in enumerate(tokens)}))
    (owlvit / "merges.txt").write_text("#version: 0.2\n")
    transformers.OwlViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(owlvit)
    torch.manual_seed(0)
    config = transformers.OwlViTConfig(
        text_config={**TOWER, "vocab_size": len(tokens)},
        vision_config={**VISION, "hidden_size": 24},
        projection_dim=32,
        initializer_factor=0.1,  # or every box would be the whole picture or nothing
    )
    parity.randomise(transformers.OwlViTForObjectDetection(config)).save_pretrained(owlvit)
    config = transformers.SiglipConfig(
        text_config={**TOWER, "vocab_size": 400}, vision_config=VISION
    )
    parity.save_checkpoint(parity.randomise(transformers.SiglipModel(config)), siglip)
    return HubCheckpoint(str(owlvit)), HubCheckpoint(str(siglip))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXVQA_CACHE", str(tmp_path))


@pytest.fixture
def perceiver(checkpoints):
    return OpenPerceiver(*checkpoints, dtype="float32")


def saved(image, form="PNG", **options):
    image.save(buffer := io.BytesIO(), form, **options)
    return buffer.getvalue()


@torch.inference_mode()
def detected_in_torch(folder, phrases):
    """Boxes as shares of the picture, and logits."""
    tokenizer = transformers.CLIPTokenizer.from_pretrained(folder)
    processor = transformers.OwlViTImageProcessorPil.from_pretrained(folder)
    output = transformers.OwlViTForObjectDetection.from_pretrained(folder)(
        **tokenizer(phrases, padding="max_length", max_length=16, return_tensors="pt"),
        **processor(IMAGE, return_tensors="pt"),
    )
    boxes = transformers.image_transforms.center_to_corners_format(output.pred_boxes[0])
    return boxes.numpy(), output.logits[0].numpy()


def test_parity_of_boxes_and_names(checkpoints, perceiver, monkeypatch):
    monkeypatch.setattr(networks, "_TREE_NODES", 16)  # so that the phrases take several trees
    boxes, logits = detected_in_torch(checkpoints[0].source, PHRASES)
    photograph = perceiver.look(PHOTOGRAPH)
    assert photograph.size == (600, 400)
    assert boxes.max() > 1 and logits.std(axis=1).min() > 0.01
    np.testing.assert_allclose(photograph.boxes, boxes.clip(0, 1) * [600, 400, 600, 400], atol=1e-3)
    photograph.name_logits(PHRASES)[:] = 0  # must not reach what the photograph remembers
    # The cache holds the boxes' embeddings in half precision.
    np.testing.assert_allclose(photograph.name_logits(PHRASES), logits, atol=1e-3)


@torch.inference_mode()
def test_parity_of_crops(checkpoints, perceiver):
    photograph, folder = perceiver.look(PHOTOGRAPH), checkpoints[1].source
    crops = [IMAGE] + [
        IMAGE.crop((math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)))
        for left, top, right, bottom in photograph.boxes[[5, 2, 5]]
    ]
    model = transformers.SiglipModel.from_pretrained(folder)
    tokens = torch.full((len(PHRASES), 64), model.config.text_config.pad_token_id)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    for row, ids in zip(tokens, tokenizer(PHRASES).input_ids, strict=True):
        row[: len(ids)] = torch.tensor(ids)
    pixels = transformers.SiglipImageProcessorPil.from_pretrained(folder)(
        crops, return_tensors="pt"
    )
    expected = model(tokens, **pixels).logits_per_image.numpy()
    ours = photograph.crop_logits([None, 5, 2, 5], PHRASES)
    np.testing.assert_allclose(ours, expected, atol=1e-5)


@pytest.mark.slow
def test_parity_on_the_published_weights():
    try:
        huggingface_hub.hf_hub_download(OWLVIT.source, "config.json", revision=OWLVIT.revision)
    except huggingface_hub.errors.LocalEntryNotFoundError:
        pytest.skip(f"{OWLVIT.source} cannot be fetched from the Hugging Face hub")
    phrases = ["a photo of a saucer", "a photo of a spoon", "Crème brûlée", "a man's t-shirt"]
    network = networks.OwlVitNetwork(OWLVIT, "float32")
    found, queries = network.detect(IMAGE), dict(network.embed_phrases(phrases))
    boxes, logits = detected_in_torch(OWLVIT.weight_files()[0].parent, phrases)
    np.testing.assert_allclose(found.boxes, boxes, atol=1e-4)
    ours = found.logits(np.stack([queries[phrase] for phrase in phrases]))
    np.testing.assert_allclose(ours, logits, atol=1e-3)


def test_only_what_is_new_loads_a_tower(checkpoints, perceiver, monkeypatch):
    def answers(perceiver):
        photograph = perceiver.look(PHOTOGRAPH)
        crops = photograph.crop_logits([3, None], PHRASES)
        return photograph.size, photograph.boxes, photograph.name_logits(PHRASES), crops

    def refuse(_, tower, *__):
        raise LookupError(tower.__name__)

    first = answers(perceiver)
    monkeypatch.setattr(networks._Network, "_load", refuse)
    later = OpenPerceiver(*checkpoints, dtype="float32")
    np.testing.assert_equal(answers(later), first)
    photograph = later.look(PHOTOGRAPH)
    assert photograph is later.look(PHOTOGRAPH)
    np.testing.assert_allclose(photograph.name_logits(PHRASES[::-1]), first[2][:, ::-1], atol=1e-6)
    for tower, ask in [
        ("Detector", lambda: later.look(saved(IMAGE.rotate(180), "BMP"))),
        ("Detector", lambda: OpenPerceiver(*checkpoints, dtype="bfloat16").look(PHOTOGRAPH)),
        ("QueryEncoder", lambda: photograph.name_logits(["a dog"])),
        ("SiglipVision", lambda: photograph.crop_logits([4], PHRASES)),
        ("SiglipText", lambda: photograph.crop_logits([3], ["a dog"])),
    ]:
        with pytest.raises(LookupError, match=tower):
            ask()


def test_a_large_portrait_that_lies_on_its_side_has_boxes_in_its_upright_pixels(perceiver):
    upright, exif = IMAGE.transpose(Image.Transpose.ROTATE_270), Image.Exif()
    exif[0x0112] = 6
    sideways = IMAGE.resize((4800, 3200), Image.Resampling.NEAREST)
    small = perceiver.look(saved(upright, "BMP"))
    large = perceiver.look(saved(sideways, "JPEG", exif=exif, quality=95))
    assert (small.size, large.size) == ((400, 600), (3200, 4800))
    np.testing.assert_allclose(large.boxes / 8, small.boxes, atol=2)
    crops = [each.crop_logits([1, 6], PHRASES) for each in (small, large)]
    np.testing.assert_allclose(*crops, atol=0.02)


def test_one_pixel_and_empty_lists(perceiver):
    photograph = perceiver.look(saved(Image.new("LA", (1, 1))))
    assert np.ptp(photograph.crop_logits([None, 0, 15], ["a cup"])) < 1e-6
    assert photograph.name_logits([]).shape == (16, 0)
    assert photograph.crop_logits([], PHRASES).shape == (0, len(PHRASES))


def test_bad_input_is_refused(perceiver):
    photograph = perceiver.look(PHOTOGRAPH)
    for message, ask in [
        ("not a PNG", lambda: perceiver.look(b"<html>")),
        ("17 tokens long, but .* at most 16", lambda: photograph.name_logits(["x" * 15])),
        ("at most 64", lambda: photograph.crop_logits([0], ["red " * 70])),
        ("not Unicode", lambda: photograph.name_logits(["\udcff"])),
        ("a list of phrases", lambda: photograph.name_logits("cup")),
        ("no box -1", lambda: photograph.crop_logits([-1], ["cup"])),
    ]:
        with pytest.raises(InputError, match=message):
            ask()
