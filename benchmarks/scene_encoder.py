"""The scene encoder's accuracy on unseen renders and on real CLEVR, and its speed.

    python benchmarks/scene_encoder.py --clevr=DIR --output=results/scene_encoder.json
    python benchmarks/scene_encoder.py --speed

The images in DIR/images/train are sorted by name. Those at even places (from 0) are the tuning
half, on which settings may be chosen, and the others are the reporting half.
"""

import argparse
import dataclasses
import functools
import io
import json
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from data_pipelines.image_store import render_scenes
from data_pipelines.questions.instantiation import Rules
from data_pipelines.renderer import RenderSettings
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.scenes.annotated_images import clevr_images, rendered_split
from data_pipelines.scenes.sources import SceneSource
from data_pipelines.splits.generation import generate_about
from data_pipelines.splits.split import Split
from jaxvqa import cli
from jaxvqa.config import load_config
from jaxvqa.data.datasets import AnnotatedImage
from jaxvqa.data.images import load_image
from jaxvqa.evaluation.scene_metrics import scene_metrics
from jaxvqa.models.parsers.parser import Parser
from jaxvqa.models.perception.perceiver import AnyPerceiver, Perceiver
from jaxvqa.runs.train import hardware, versions
from jaxvqa.storage.files import file_digest, write_json
from jaxvqa.storage.weights import PRETRAINED
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.scenes import Scene

QUESTIONS = 1000
OTHER_SHAPE_SCENES = 300
QUESTION_RULES = {
    "3hop": Rules(("color", "shape")),
    "3hop_strict_all_attributes": Rules(tuple(CLEVR.attributes), strict=True),
}


def saved(image: Image.Image, form: str = "PNG", **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, form, **options)
    return buffer.getvalue()


COPIES: dict[str, Callable[[Image.Image], bytes]] = {
    "resized_320x240": lambda image: saved(image.resize((320, 240))),
    "resized_224x224": lambda image: saved(image.resize((224, 224))),
    "resized_120x80": lambda image: saved(image.resize((120, 80))),
    "jpeg_quality_75": lambda image: saved(image, "JPEG", quality=75),
    "palette_dithered": lambda image: saved(image.convert("P")),
    "palette_median_cut": lambda image: saved(image.quantize()),
}


def answer_accuracy(
    parser: Parser, truths: Sequence[Scene], detected: Sequence[Scene], rules: Rules
) -> dict[str, Any]:
    """The same questions, answered from the annotations and from what the encoder saw."""
    split = Split(QUESTIONS, SceneSource(SceneSampler(partition="test")), rules, hops=(3,))
    examples = list(generate_about(split, lambda: ((scene, None) for scene in truths)))
    results = {}
    for source, scenes in (("annotated_scenes", truths), ("pixels", detected)):
        seen = {truth.image_index: scene for truth, scene in zip(truths, scenes, strict=True)}
        asked = (dataclasses.replace(e, scene=seen[e.question.image_index]) for e in examples)
        answered = zip(examples, parser.predict(asked), strict=True)
        results[source] = statistics.fmean(p.answer == e.question.answer for e, p in answered)
    return {"questions": QUESTIONS, **results}


def measure(
    perceiver: AnyPerceiver, examples: Sequence[AnnotatedImage], parser: Parser | None = None
) -> dict[str, Any]:
    truths, images = zip(*examples, strict=True)
    detected = list(perceiver.perceive(images))
    metrics = scene_metrics(truths, detected)
    if parser:
        answers = functools.partial(answer_accuracy, parser, truths, detected)
        metrics["answers"] = {name: answers(rules) for name, rules in QUESTION_RULES.items()}
    return metrics


def accuracy(perceiver: AnyPerceiver, args: argparse.Namespace) -> dict[str, Any]:
    parser = Parser.load(args.parser)
    renders = rendered_split(load_config("scene_encoder").data, "test", args.data_dir)
    again = render_scenes((s for s, _ in renders[:OTHER_SHAPE_SCENES]), RenderSettings(320, 240))
    results = {
        "renders": measure(perceiver, renders, parser),
        "renders_at_320x240": measure(perceiver, [(item.scene, item.image) for item in again]),
    }
    if args.clevr:
        real = clevr_images(args.clevr, "train")
        results["real_tuning_half"] = measure(perceiver, real[::2], parser)
        results["real_reporting_half"] = measure(perceiver, real[1::2], parser)
        for name, copy in COPIES.items():
            copies = [(s, copy(Image.fromarray(load_image(path, "")))) for s, path in real[1::2]]
            results[f"real_reporting_half_{name}"] = measure(perceiver, copies)
    return results


def speed(perceiver: AnyPerceiver, data_dir: Path) -> dict[str, float]:
    """From the bytes of 480×320 PNGs to scenes, after compilation."""
    config = load_config("scene_encoder", {"data.test_size": 500})
    images = [image for _, image in rendered_split(config.data, "test", data_dir)]
    list(perceiver.perceive(images[:5]))
    started = time.perf_counter()
    count = sum(1 for _ in perceiver.perceive(images))
    return {"images": count, "images_per_second": round(count / (time.perf_counter() - started), 1)}


def main() -> None:
    cli.set_process_defaults()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, default=PRETRAINED / "scene_encoder.safetensors")
    parser.add_argument("--parser", type=Path, default=PRETRAINED / "parser.safetensors")
    parser.add_argument("--clevr", type=Path, help="a CLEVR 1.0 folder")
    parser.add_argument("--speed", action="store_true", help="measure speed instead of accuracy")
    parser.add_argument("--output", type=Path)
    cli.add_data_dir_flag(parser)
    args = parser.parse_args()
    perceiver = Perceiver.load(args.weights)
    result: dict[str, Any] = (
        speed(perceiver, args.data_dir) if args.speed else accuracy(perceiver, args)
    )
    files = {"encoder": args.weights} | ({} if args.speed else {"parser": args.parser})
    result["sha256"] = {name: file_digest(path) for name, path in files.items() if path.is_file()}
    result |= {"versions": versions(), "hardware": hardware()}
    if args.output:
        write_json(args.output, result)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
