"""The renderer's speed and memory, and how close it comes to real CLEVR images.

    python -m benchmarks.renderer [--counts 500 5000] [--clevr=DIR]

Each count is built into an empty image store by a fresh process, at 480×320 and default quality.
Its time includes sampling layouts, encoding PNGs and writing them, but not compilation.
"""

import argparse
import collections
import concurrent.futures
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.commands import print_record
from data_pipelines.image_store import rendered_scenes, visible_scene
from data_pipelines.renderer import RenderSettings, render
from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.scenes.annotated_images import clevr_images
from jaxvqa import cli
from jaxvqa.data.images import load_image

SAMPLER = SceneSampler(partition="benchmark")


def render_speed(count: int) -> dict[str, float]:
    scenes = [visible_scene(SAMPLER, index) for index in range(count)]
    for scene in scenes[:5]:
        render(scene)
    started = time.perf_counter()
    for scene in scenes:
        render(scene)
    rate = count / (time.perf_counter() - started)
    return {"images_per_second": round(rate, 1)}


def store_cost(count: int) -> dict[str, float]:
    cli.set_process_defaults()
    render_speed(5)
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        collections.deque(rendered_scenes(SAMPLER, count, RenderSettings(), folder), maxlen=0)
        rate = count / (time.perf_counter() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_mb = round(peak * (1 if sys.platform == "darwin" else 1024) / 1e6)
    return {"images": count, "images_per_second": round(rate, 1), "peak_mb": peak_mb}


def likeness(clevr: Path) -> dict[str, Any]:
    """Mean absolute differences in levels of 255. CLEVR's files do not say where the lamps were."""
    differences = collections.defaultdict(list)
    for place, (scene, path) in enumerate(clevr_images(clevr, "train")):
        drawn = render(scene)
        error = np.abs(drawn.image.astype(int) - load_image(path, "")).mean(-1)
        half = ("tuning", "reporting")[place % 2]
        differences[f"{half}_half_objects"].append(error[drawn.mask > 0].mean())
        differences[f"{half}_half_floor"].append(error[drawn.mask == 0].mean())
    return {name: round(float(np.mean(values)), 1) for name, values in differences.items()}


def main() -> None:
    cli.set_process_defaults()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="*", default=[500, 5000])
    parser.add_argument("--clevr", type=Path, help="a CLEVR 1.0 folder to compare with")
    args = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        result: dict[str, Any] = {"store": list(pool.map(store_cost, args.counts))}
    result |= {"render": render_speed(100)}
    print_record(result | ({"likeness": likeness(args.clevr)} if args.clevr else {}))


if __name__ == "__main__":
    main()
