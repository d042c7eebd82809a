"""Answers one question: `jaxvqa ask --image=F "Remove all cubes. How many objects are left?"`."""

import argparse
import contextlib
import dataclasses
import textwrap
from pathlib import Path
from typing import Any

import jaxvqa
from jaxvqa import cli
from jaxvqa.errors import InputError
from jaxvqa.storage.files import atomic_path, read_bytes, refuse_overwrite
from jaxvqa.symbolic import executor
from jaxvqa.symbolic.failures import ProgramError
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.symbolic.scene_files import read_scenes
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trees import draw_trees

_WORDS_WITH_PROBABILITY = 200  # beyond this, the sum takes longer than the parse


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
    from jaxvqa.models.answering import predictor
    from jaxvqa.models.registry import describe_run, family_of
    from jaxvqa.storage.weights import SHIPPED_PARSER, load_weights

    refuse_overwrite(args.picture, [args.image, args.scenes, args.workdir, args.code])
    weights = load_weights(args.workdir or SHIPPED_PARSER)
    predict, question = predictor(weights, args.code), Question(args.question, 0)
    if family_of(weights.config).reads == "pixels":
        if args.scenes or args.picture:
            raise InputError("this model makes no program; pass --image, and no --picture")
        question = dataclasses.replace(question, image_filename=str(args.image))
        (prediction,) = predict([Example(question, image=read_bytes(args.image))])
        return {"answer": prediction.answer, "input": describe_run(weights.config)["input"]}
    image = read_image(args.image) if args.image else None
    if image is None:
        scene = _annotated_scene(args.scenes, args.image_index)
    else:
        (scene,) = jaxvqa.Perceiver.load(args.encoder).perceive([image])
    (prediction,) = predict([Example(question, scene)])
    program = prediction.program or ()
    result: dict[str, Any] = {
        "answer": None,
        "program": program,
        "input": "annotated scene" if image is None else "pixels",
        "objects": [str(item) for item in scene.objects],
        "hops": [],
    }
    if parse := prediction.parse:
        result |= {"tree": parse.to_json(), "probability": None}
        if program and len(parse.words) <= _WORDS_WITH_PROBABILITY:
            with contextlib.suppress(InputError):  # too many orders of its filters to sum over
                parser = jaxvqa.Parser.from_weights(weights)
                result["probability"] = parser.probability(args.question, program)
    try:
        trace = executor.trace(program, scene)
        result |= {"answer": trace.answer, "hops": [dataclasses.asdict(hop) for hop in trace.hops]}
    except ProgramError as error:
        result["error"] = str(error)
    if args.picture:
        steps = [(hop["description"], hop["remaining"]) for hop in result["hops"]]
        with atomic_path(args.picture) as temporary:
            jaxvqa.draw_trace(image, scene, steps).save(temporary, "PNG")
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
    if "program" not in result:
        return f"answer: {result['answer']}"

    def listed(indices: Any, open_changes: Any = ()) -> str:
        return ", ".join([*(result["objects"][i] for i in indices), *open_changes]) or "nothing"

    lines = [
        f"program: {' '.join(result['program'])}",
        f"scene, from {result['input']}: {listed(range(len(result['objects'])))}",
    ]
    if result.get("tree"):
        chance = (
            "" if result["probability"] is None else f", probability {result['probability']:.3f}"
        )
        lines[1:1] = [f"tree{chance}:", textwrap.indent(draw_trees(result["tree"]), "  ")]
    for hop in result["hops"]:
        lines.append(f"{hop['description']}: {listed(hop['remaining'], hop['open_changes'])}")
    answer = f"none; {result['error']}" if "error" in result else result["answer"]
    return "\n".join([*lines, f"answer: {answer}"])


if __name__ == "__main__":
    cli.run_script("ask")
