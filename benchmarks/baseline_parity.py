"""Compares our CLIP, ViLT and SigLIP with transformers' at full size. Needs the `parity` extra.

    python -m benchmarks.baseline_parity [--clip=CHECKPOINT] [--vilt=CHECKPOINT] [--keep=DIR]

SigLIP has its published weights. Without a checkpoint, each other is built in PyTorch with random
weights, saved, and loaded here.
`--keep` leaves those in DIR/clip and DIR/vilt, where `jaxvqa train` can read them.
The tests make the same comparison at a small size.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np
import optax
import torch
import transformers
from flax import nnx

from benchmarks.commands import print_record
from data_pipelines import SceneSampler, picture
from jaxvqa.models.baselines import vilt
from jaxvqa.models.baselines.clip import ClipClassifier
from jaxvqa.nn import clip, siglip
from jaxvqa.nn.hub_weights import TensorNames, load_tensors
from jaxvqa.nn.transformer import Inputs
from jaxvqa.symbolic.clevr import CLEVR

TOLERANCE = 1e-4
ANSWERS = 11
SIGLIP = "google/siglip-base-patch16-224"
SENTENCES = ("Remove all red cubes, and remove all balls. How many objects are left?", "Is it big?")
_HEAD_NAMES = TensorNames(renames=((r"^layers\.", ""),))


class Difference(NamedTuple):
    absolute: float
    relative: float  # to the largest entry of the same tensor


def randomise(model: torch.nn.Module) -> torch.nn.Module:
    """Moves every weight, since biases of 0 and scales of 1 would hide a mix-up among them."""
    with torch.no_grad():
        for parameter in model.parameters():
            fan_in = parameter[0].numel() if parameter.ndim > 1 else 25
            parameter += torch.randn_like(parameter) * 0.5 * fan_in**-0.5
    return model.eval()


def save_checkpoint(model: Any, folder: Path) -> None:
    """The model, with an image processor and a small tokenizer of the kinds that it comes with."""
    text = "Remove all things, and objects. How many are left? " + " ".join(
        f"{word} {word}s" for word in CLEVR.attribute_of
    )
    if model.config.model_type == "clip":
        side = model.config.vision_config.image_size
        tokenizer = transformers.CLIPTokenizer()
        processor = transformers.CLIPImageProcessorPil(size=side, crop_size=side)
    elif model.config.model_type == "siglip":
        side, tokenizer = model.config.vision_config.image_size, transformers.BertTokenizer()
        processor = transformers.SiglipImageProcessorPil(size={"height": side, "width": side})
    else:
        side, patch = model.config.image_size, model.config.patch_size
        tokenizer = transformers.BertTokenizer()
        processor = transformers.ViltImageProcessorPil(size=side, size_divisor=patch)
    tokenizer = tokenizer.train_new_from_iterator([text], 400, show_progress=False)
    for part in (model, tokenizer, processor):
        part.save_pretrained(folder)


def make_inputs(
    words: int, lengths: Sequence[int], image_sizes: Sequence[tuple[int, int]]
) -> Inputs:
    """Each text ends in the last word, as CLIP's do. Padding is noise, so that a leak shows."""
    rng = np.random.default_rng(0)
    tokens = rng.integers(3, words - 1, (len(lengths), max(lengths)))
    tokens[np.arange(len(lengths)), np.array(lengths) - 1] = words - 1
    pixels = rng.normal(size=(len(lengths), *np.max(image_sizes, axis=0), 3)).astype(np.float32)
    return Inputs(*map(jax.numpy.asarray, (tokens, lengths, pixels, image_sizes)))


def _to_torch(inputs: Inputs) -> dict[str, torch.Tensor]:
    tokens, lengths, pixels, _ = (torch.tensor(np.array(x)) for x in inputs)
    return {
        "input_ids": tokens.long(),
        "attention_mask": (torch.arange(tokens.shape[1]) < lengths[:, None]).long(),
        "pixel_values": pixels.permute(0, 3, 1, 2),
    }


def _arrays(tensors: Any) -> dict[str, np.ndarray]:
    return {name: tensor.detach().numpy() for name, tensor in tensors}


def _difference(ours: Sequence[Any], theirs: Sequence[Any], floor: float = 0.0) -> Difference:
    errors = []
    for a, b in zip(ours, theirs, strict=True):
        expected = b.detach().numpy() if isinstance(b, torch.Tensor) else np.asarray(b)
        if a.shape != expected.shape:
            raise AssertionError(f"shapes differ: {a.shape} and {expected.shape}")
        error = np.abs(np.asarray(a) - expected).max()
        errors.append((error, error / max(np.abs(expected).max(), floor)))
    return Difference(*np.max(errors, axis=0).tolist())


def _compare_training(
    model: Any,
    names: TensorNames,
    inputs: Inputs,
    backbone: torch.nn.Module,
    head: torch.nn.Module,
    logits: torch.Tensor,
) -> dict[str, Difference]:
    """Answer logits, and the gradient of their cross-entropy for every parameter."""
    load_tensors(model.head, _arrays(head.named_parameters()), _HEAD_NAMES, "head")
    labels = np.arange(len(logits))

    def loss(model: Callable[[Inputs], jax.Array], inputs: Inputs) -> tuple[jax.Array, jax.Array]:
        logits = model(inputs)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(), logits

    gradients, our_logits = nnx.jit(nnx.grad(loss, has_aux=True))(model, inputs)
    torch.nn.functional.cross_entropy(logits, torch.tensor(labels)).backward()
    expected = nnx.clone(model)
    for ours, theirs, table in (
        (expected.backbone, backbone, names),
        (expected.head, head, _HEAD_NAMES),
    ):
        tensors = _arrays(
            (name, torch.zeros_like(p) if p.grad is None else p.grad)
            for name, p in theirs.named_parameters()
        )
        load_tensors(ours, tensors, table, "gradients")
    leaves = jax.tree.leaves(nnx.state(expected, nnx.Param))
    # A key's bias cannot change a softmax: its gradient is rounding noise, with no scale at all.
    floor = 1e-3 * max(float(np.abs(leaf).max()) for leaf in leaves)
    return {
        "logits": _difference([our_logits], [logits]),
        "gradients": _difference(jax.tree.leaves(gradients), leaves, floor),
    }


def compare_clip(source: str, inputs: Inputs) -> dict[str, Difference]:
    theirs = transformers.CLIPModel.from_pretrained(source, dtype=torch.float32)
    output = theirs(**_to_torch(inputs), output_hidden_states=True)
    head = randomise(torch.nn.Sequential(torch.nn.Linear(2 * theirs.projection_dim, ANSWERS)))
    logits = head(torch.cat([output.text_embeds, output.image_embeds], dim=1))

    ours = clip.Clip.from_pretrained(source)
    text, image, similarities = nnx.jit(
        lambda m, x: (
            m.text.hidden_states(x.tokens),
            m.vision.hidden_states(x.pixels),
            m.similarities(x),
        )
    )(ours, inputs)
    real = np.arange(inputs.tokens.shape[1]) < np.array(inputs.lengths)[:, None]
    classifier = ClipClassifier(ours, ANSWERS, rngs=nnx.Rngs(0))
    return {
        "text states": _difference(
            [x[real] for x in text], [x[real] for x in output.text_model_output.hidden_states]
        ),
        "image states": _difference(image, output.vision_model_output.hidden_states),
        "similarities": _difference([similarities], [output.logits_per_text]),
        **_compare_training(classifier, clip.TENSOR_NAMES, inputs, theirs, head, logits),
    }


def _watch(tower: Any) -> list[torch.Tensor]:
    """Fills with a tower's hidden states, which not every version of `SiglipModel` gives out."""
    states: list[torch.Tensor] = []
    for module in (tower.embeddings, *tower.encoder.layers):
        module.register_forward_hook(lambda _, __, state: states.append(state))
    return states


def compare_siglip(source: str, inputs: Inputs, training: bool = True) -> dict[str, Difference]:
    theirs = transformers.SiglipModel.from_pretrained(source, dtype=torch.float32)
    text, batch = theirs.config.text_config, _to_torch(inputs)
    tokens = batch["input_ids"].where(batch["attention_mask"] > 0, text.pad_token_id)
    room = (0, text.max_position_embeddings - tokens.shape[1])
    tokens = torch.nn.functional.pad(tokens, room, value=text.pad_token_id)
    text_states, image_states = _watch(theirs.text_model), _watch(theirs.vision_model)
    output = theirs(tokens, batch["pixel_values"])
    head = randomise(torch.nn.Sequential(torch.nn.Linear(2 * text.projection_size, ANSWERS)))
    logits = head(torch.cat([output.text_embeds, output.image_embeds], dim=1))

    ours = siglip.Siglip.from_pretrained(source)
    words, patches, features, similarities = nnx.jit(
        lambda m, x: (
            m.text.hidden_states(x.tokens, x.lengths),
            m.vision.hidden_states(x.pixels),
            m.encode("text", x) | m.encode("image", x),
            m.similarities(x),
        )
    )(ours, inputs)
    middle = image_states[len(image_states) // 2]
    middle = torch.nn.functional.rms_norm(middle, middle.shape[-1:])
    looked_up = theirs.text_model.embeddings.token_embedding(batch["input_ids"])
    found = {
        "text states": _difference(words, text_states),
        "image states": _difference(patches, image_states),
        "word and patch states": _difference(
            [features["words"], features["patches"]], [looked_up, middle]
        ),
        "embeddings": _difference(
            [features["text"], features["image"]], [output.text_embeds, output.image_embeds]
        ),
        "similarities": _difference([similarities], [output.logits_per_text]),
    }
    if training:
        classifier = ClipClassifier(ours, ANSWERS, rngs=nnx.Rngs(0))
        found |= _compare_training(classifier, siglip.TENSOR_NAMES, inputs, theirs, head, logits)
    return found


def real_inputs(source: str) -> Inputs:
    """Two questions and their rendered scenes, through transformers' own SigLIP processor."""
    scenes = map(SceneSampler().sample, range(2))
    texts = list(SENTENCES)
    processor = transformers.AutoProcessor.from_pretrained(source)
    # With torchvision installed it would resize with that, which rounds a few pixels otherwise.
    processor.image_processor = transformers.SiglipImageProcessorPil.from_pretrained(source)
    batch = processor(
        text=texts, images=list(map(picture, scenes)), padding=True, return_tensors="np"
    )
    lengths = [len(ids) for ids in processor.tokenizer(texts).input_ids]
    pixels = batch["pixel_values"].transpose(0, 2, 3, 1)
    return Inputs(
        *map(jax.numpy.asarray, (batch["input_ids"], lengths, pixels, [pixels.shape[1:3]] * 2))
    )


def compare_vilt(source: str, inputs: Inputs) -> dict[str, Difference]:
    theirs = transformers.ViltForQuestionAnswering.from_pretrained(
        source, num_labels=ANSWERS, ignore_mismatched_sizes=True, dtype=torch.float32
    )
    randomise(theirs.classifier)
    pixel_mask = np.zeros(inputs.pixels.shape[:3], np.int64)
    for mask, (height, width) in zip(pixel_mask, inputs.image_sizes.tolist(), strict=True):
        mask[:height, :width] = 1
    batch = {**_to_torch(inputs), "pixel_mask": torch.tensor(pixel_mask)}
    logits = theirs(**batch).logits
    # The logits come from shuffled patches; states can only be compared with them in order.
    with mock.patch("torch.multinomial", lambda p, n, **_: torch.arange(n) % len(p)):
        their_states = theirs(**batch, output_hidden_states=True).hidden_states

    ours = vilt.Vilt.from_pretrained(source)
    states = nnx.jit(lambda m, x: m.hidden_states(x))(ours, inputs)
    patch = theirs.config.patch_size
    patches = pixel_mask[:, patch - 1 :: patch, patch - 1 :: patch].reshape(len(logits), -1) > 0
    text_and_class = np.pad(
        batch["attention_mask"].numpy() > 0, ((0, 0), (0, 1)), constant_values=True
    )
    counts = patches.sum(axis=1, keepdims=True)
    real = np.hstack([text_and_class, patches])
    real_first = np.hstack([text_and_class, np.arange(counts.max()) < counts])
    classifier = vilt.ViltClassifier(ours, ANSWERS, rngs=nnx.Rngs(0))
    return {
        "states": _difference([x[real] for x in states], [x[real_first] for x in their_states]),
        **_compare_training(
            classifier, vilt.TENSOR_NAMES, inputs, theirs.vilt, theirs.classifier, logits
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clip", help="a checkpoint of CLIP B/32; random weights by default")
    parser.add_argument("--vilt", help="a checkpoint of ViLT B/32; random weights by default")
    parser.add_argument("--keep", help="a folder in which to leave the random checkpoints")
    flags = parser.parse_args()
    cases = {
        "clip": (
            transformers.CLIPModel,
            compare_clip,
            make_inputs(49408, [77, 12], [(224, 224)] * 2),
        ),
        "vilt": (
            transformers.ViltForMaskedLM,
            compare_vilt,
            make_inputs(30522, [40, 12], [(384, 576), (416, 384)]),
        ),
    }
    found: dict[str, Difference] = {}
    for name, (model, compare, inputs) in cases.items():
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory() as folder:
            if not (source := getattr(flags, name)):
                source = str(Path(flags.keep or folder, name))
                save_checkpoint(randomise(model(model.config_class())), Path(source))
            found |= {f"{name} {what}": each for what, each in compare(source, inputs).items()}
    found |= {f"siglip {k}": v for k, v in compare_siglip(SIGLIP, real_inputs(SIGLIP)).items()}
    print_record({what: each._asdict() for what, each in found.items()} | {"seed": 0})
    # SigLIP's hidden states reach 900, where neighbouring float32 values are 6e-5 apart.
    large = [what for what in found if what.startswith("siglip") and what.endswith("states")]
    bounded = [each.relative if what in large else np.max(each) for what, each in found.items()]
    sys.exit(0 if np.max(bounded) <= TOLERANCE else f"a difference exceeds {TOLERANCE}")


if __name__ == "__main__":
    main()
