"""Times OWL-ViT beside PyTorch's on the same weights, turn by turn in one process.

python -m benchmarks.detector_speed [PHOTOGRAPH] > results/detector_speed.json

Each side goes from a file's bytes to the boxes and to their logits for phrases that it has already
embedded. So both times include decoding and resizing, and neither a text tower or a cache.
Each side runs in float32 and in bfloat16, and every output is compared with PyTorch's in float32.
"""

import argparse
import io
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

import jaxvqa
from benchmarks.commands import print_record
from jaxvqa import cli
from jaxvqa.data.images import decode_image
from jaxvqa.models.photographs.networks import OwlVitNetwork
from jaxvqa.models.photographs.perceiver import OWLVIT

_QUESTIONS = (
    "Is there a spoon?",
    "What color is the saucer?",
    "What is to the right of the cup?",
    "What is the table made of?",
    "Is the espresso frothy?",
    "How many cups are on the table?",
    "Does the spoon have the same color as the cup?",
)
Outputs = tuple[np.ndarray, np.ndarray]  # boxes, as shares of the image; logits
Detect = Callable[[bytes], Outputs]

_NOUNS = ("cup", "spoon", "saucer", "table", "man", "woman", "car", "tree", "dog", "window")
_PHRASES = [f"a photo of a {noun}" for noun in _NOUNS]
_TURNS = 7
_BEST = 20  # most of the boxes hold nothing, and no answer depends on those


def in_jaxvqa(dtype: str) -> Detect:
    network = OwlVitNetwork(OWLVIT, dtype)
    embeddings = dict(network.embed_phrases(_PHRASES))
    queries = np.stack([embeddings[phrase] for phrase in _PHRASES])

    def detect(data: bytes) -> Outputs:
        found = network.detect(Image.fromarray(decode_image(data, "the photograph")))
        return found.boxes, found.logits(queries)

    return detect


@torch.inference_mode()
def in_torch(dtype: str) -> Detect:
    source, pinned = OWLVIT.source, {"revision": OWLVIT.revision}
    model = transformers.OwlViTForObjectDetection.from_pretrained(
        source, dtype=getattr(torch, dtype), **pinned
    )
    processor = transformers.OwlViTImageProcessorPil.from_pretrained(source, **pinned)
    tokenizer = transformers.CLIPTokenizer.from_pretrained(source, **pinned)
    text = model.owlvit.text_model(**tokenizer(_PHRASES, padding=True, return_tensors="pt"))
    queries = model.owlvit.text_projection(text.pooler_output)[None]

    @torch.inference_mode()
    def detect(data: bytes) -> Outputs:
        pixels = processor(Image.open(io.BytesIO(data)), return_tensors="pt").pixel_values
        grid, _ = model.image_embedder(pixels.to(model.dtype))
        patches = grid.flatten(1, 2)
        boxes = model.box_predictor(patches, grid)[0].float()
        logits, _ = model.class_predictor(patches, queries)
        corners = transformers.image_transforms.center_to_corners_format(boxes)
        return corners.numpy(), logits[0].float().numpy()

    return detect


def _timed(detect: Detect, data: bytes) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    detect(data)
    return time.perf_counter() - wall, time.process_time() - cpu


def _differences(outputs: Outputs, exact: Outputs) -> dict[str, Any]:
    best = np.argsort(-exact[1].max(axis=1))[:_BEST]
    errors = zip(
        ("box sides", "logits"), map(np.abs, map(np.subtract, outputs, exact)), strict=True
    )
    return {
        name: {
            "mean": float(error.mean()),
            "largest": float(error.max()),
            f"largest in the best {_BEST} boxes": float(error[best].max()),
        }
        for name, error in errors
    }


def further_questions(data: bytes) -> dict[str, float]:
    """The seconds of each question about one picture in one process, from an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["JAXVQA_CACHE"], parser, seconds = cache, jaxvqa.Parser.load(world="gqa"), {}
        for text in _QUESTIONS:
            start = time.perf_counter()
            list(parser.predict([jaxvqa.Example(jaxvqa.Question(text, 0), image=data)]))
            seconds[text] = time.perf_counter() - start
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parents[1] / "docs/images/photograph.jpg"
    parser.add_argument("photograph", nargs="?", type=Path, default=default)
    data = parser.parse_args().photograph.read_bytes()
    results: dict[str, Any] = {}
    for dtype in ("float32", "bfloat16"):
        rivals = {"jaxvqa": in_jaxvqa(dtype), "torch": in_torch(dtype)}
        outputs = {name: detect(data) for name, detect in rivals.items()}  # also the warm-up
        if dtype == "float32":
            exact = outputs["torch"]
        turns = [{k: _timed(detect, data) for k, detect in rivals.items()} for _ in range(_TURNS)]
        found: dict[str, Any] = {
            name: {
                "seconds": statistics.median(turn[name][0] for turn in turns),
                "cpu_seconds": statistics.median(turn[name][1] for turn in turns),
                "difference from torch in float32": _differences(outputs[name], exact),
            }
            for name in rivals
        }
        results[dtype] = found | {"speedup": found["torch"]["seconds"] / found["jaxvqa"]["seconds"]}
    results["questions"] = further_questions(data)
    print_record(results | {"torch": torch.__version__, "torch_threads": torch.get_num_threads()})


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
