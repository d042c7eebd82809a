"""Answers one question: `jaxvqa ask --image=F "Remove all cubes. How many objects are left?"`."""

import argparse
import dataclasses
from pathlib import Path
from typing import Any

from jaxvqa import cli
from jaxvqa.errors import InputError
from jaxvqa.storage.files import atomic_path, refuse_overwrite
from jaxvqa.symbolic import executor
from jaxvqa.symbolic.failures import ProgramError
from jaxvqa.symbolic.scene_files import read_scenes
from jaxvqa.symbolic.scenes import Scene


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question")
    cli.add_model_flags(parser)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--image", type=Path, help="a picture of a CLEVR scene")
    source.add_argument("--scenes", type=Path, help="a CLEVR scenes file")
    parser.add_argument("--image_index", type=int, help="which scene of --scenes")
    parser.add_argument("--picture", type=Path, help="draw the objects and each hop in this PNG")


def run(args: argparse.Namespace) -> dict[str, Any]:
    from jaxvqa.data.images import read_image
    from jaxvqa.models.parsers.parser import Parser

    refuse_overwrite(args.picture, [args.image, args.scenes, args.workdir])
    image = read_image(args.image) if args.image else None
    if image is None:
        scene = _annotated_scene(args.scenes, args.image_index)
    else:
        from jaxvqa.models.perception.perceiver import Perceiver

        (scene,) = Perceiver.load(args.encoder).perceive([image])
    (program,) = Parser.load(args.workdir).parse([args.question])
    result: dict[str, Any] = {
        "answer": None,
        "program": program,
        "input": "annotated scene" if image is None else "pixels",
        "objects": [str(item) for item in scene.objects],
        "hops": [],
    }
    try:
        trace = executor.trace(program, scene)
        result |= {"answer": trace.answer, "hops": [dataclasses.asdict(hop) for hop in trace.hops]}
    except ProgramError as error:
        result["error"] = str(error)
    if args.picture:
        from jaxvqa.evaluation.trace_picture import draw_trace

        steps = [(hop["description"], hop["remaining"]) for hop in result["hops"]]
        with atomic_path(args.picture) as temporary:
            draw_trace(image, scene, steps).save(temporary, "PNG")
    return result


def _annotated_scene(path: Path, index: int | None) -> Scene:
    scenes = read_scenes(path)
    if index is None and len(scenes) == 1:
        (index,) = scenes
    if index not in scenes:
        cause = "pass --image_index" if index is None else f"no scene has image_index {index}"
        raise InputError(f"{path}: {cause}; the file's run from {min(scenes)} to {max(scenes)}")
    return scenes[index]


def describe(result: dict[str, Any]) -> str:
    def listed(indices: Any, open_changes: Any = ()) -> str:
        return ", ".join([*(result["objects"][i] for i in indices), *open_changes]) or "nothing"

    lines = [
        f"program: {' '.join(result['program'])}",
        f"scene, from {result['input']}: {listed(range(len(result['objects'])))}",
    ]
    for hop in result["hops"]:
        lines.append(f"{hop['description']}: {listed(hop['remaining'], hop['open_changes'])}")
    answer = f"none; {result['error']}" if "error" in result else result["answer"]
    return "\n".join([*lines, f"answer: {answer}"])


if __name__ == "__main__":
    cli.run_script("ask")
