"""Answers questions about a scene: `jaxvqa ask --image=F "What color is the largest ball?"`."""

import argparse
import contextlib
import dataclasses
import functools
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jaxvqa
from jaxvqa import cli
from jaxvqa.data.chosen_world import chosen_world
from jaxvqa.data.files.scenes import read_scenes
from jaxvqa.errors import InputError
from jaxvqa.storage.files import atomic_path, read_bytes
from jaxvqa.storage.weights import SHIPPED_PARSER, Weights, load_weights, shipped_parser
from jaxvqa.symbolic import executor
from jaxvqa.symbolic.clevr import looks_like_clevr
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trees import draw_trees, program_of_trees
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.loading import stored_world, with_code

Result = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", nargs="?", help="without one, each line of input is answered")
    cli.add_model_flags(parser)
    cli.add_world_flag(parser)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--image", type=Path, help="a picture of a CLEVR scene; with --world=gqa, any photograph"
    )
    source.add_argument("--scenes", type=Path, help="a file of scenes")
    parser.add_argument("--image_index", type=int, help="which scene of --scenes")
    parser.add_argument(
        "--picture", type=cli.OutputFile, help="draw the objects and each step in this PNG"
    )
    parser.add_argument(
        "--probability", action="store_true", help="also print the program's probability"
    )


def run(args: argparse.Namespace) -> Result | Iterator[Result]:
    from jaxvqa.models.registry import family_of

    weights = load_weights(args.workdir or SHIPPED_PARSER)
    answerer = _from_pixels if family_of(weights.config).reads == "pixels" else _by_program
    answer = answerer(args, weights)
    return _conversation(answer) if args.question is None else answer(args.question)


def _conversation(answer: Callable[[str], Result]) -> Iterator[Result]:
    if at_terminal := sys.stdin.isatty():
        print("Type one question a line. Ctrl-D ends.")
    with contextlib.suppress(EOFError):
        while True:
            if question := input("> " if at_terminal else "").strip():
                try:
                    yield {"question": question} | answer(question)
                except InputError as error:
                    yield {"question": question, "answer": None, "error": str(error)}


def _from_pixels(args: argparse.Namespace, weights: Weights) -> Callable[[str], Result]:
    from jaxvqa.models.registry import describe_run
    from jaxvqa.runs.evaluate import predictor

    predict = predictor(weights, args.code)
    if args.scenes or args.picture or args.probability:
        raise InputError("this model makes no program; pass --image, and no --picture")
    image = read_bytes(args.image)
    chosen_world(args.world)  # its answers are in its weights, but a wrong name is still an error
    source = describe_run(weights.config)["input"]
    checked = source == "pixels" and _trained_on_clevr(weights)
    doubts = _picture_doubts(args.image, args.encoder) if checked else ()

    def answer(text: str) -> Result:
        question = Question(text, 0, image_filename=str(args.image))
        (prediction,) = predict([Example(question, image=image)])
        return {
            "answer": prediction.answer,
            "doubtful": bool(doubts),
            "doubts": doubts,
            "input": source,
        }

    return answer


def _trained_on_clevr(weights: Weights) -> bool:
    """A user's pictures that came with no scenes may show anything, whatever the world."""
    files = weights.config.get("files")
    world = stored_world(weights.config.get("world"))
    return looks_like_clevr(world) and (not files or bool(files.get("scenes")))


def _picture_doubts(path: Path, encoder: Path | None) -> tuple[str, ...]:
    from jaxvqa.data.images import read_image

    perceiver, image = jaxvqa.Perceiver.load(encoder), read_image(path)
    try:
        return next(perceiver.perceive([image])).doubts
    except InputError:
        return ("the picture is not a CLEVR scene, or one of too many objects",)


def _by_program(args: argparse.Namespace, weights: Weights) -> Callable[[str], Result]:
    from jaxvqa.runs.evaluate import predictor, usual_world

    own = stored_world(weights.config.get("world"))
    world = chosen_world(args.world, [args.scenes], model=usual_world(weights, args.encoder)) or own
    with_code(own, world)
    if world.is_open and not args.workdir:
        weights = load_weights(shipped_parser(for_photographs=True))
    predict, (about, image) = predictor(weights, args.code), _subject(args, world)

    def answer(text: str) -> Result:
        question = dataclasses.replace(about.question, text=text)
        (prediction,) = predict([dataclasses.replace(about, question=question)])
        program = prediction.program or ()
        scene, steps = executor.workings(prediction, about.scene) or (Scene((), world=world), ())
        doubts = prediction.doubts or scene.doubts
        result: Result = {
            "answer": prediction.answer,
            "confidence": prediction.confidence,
            "doubtful": bool(doubts),
            "doubts": doubts,
            "program": program,
            "input": "annotated scene" if args.scenes else "pixels",
            "objects": list(scene.names),
            "hops": [dataclasses.asdict(step.hop) for step in steps if step.hop],
            "steps": [dataclasses.asdict(step) for step in steps],
        }
        if world.is_open:
            result["boxes"] = [item.box for item in scene.objects]
        if prediction.error:
            result["error"] = prediction.error
        if prediction.parse:
            result["tree"] = prediction.parse.to_json()
        if args.probability:
            said = (
                program_of_trees(prediction.parse.clauses, world) if prediction.parse else program
            )
            result["probability"] = jaxvqa.Parser.from_weights(weights).probability(
                text, said, world
            )
        if args.picture:
            picture = jaxvqa.draw_trace(
                image(), scene, steps, question=text, answer=_answer_text(result), doubts=doubts
            )
            with atomic_path(args.picture) as temporary:
                picture.save(temporary, "PNG")
        return result

    return answer


def _subject(args: argparse.Namespace, world: World) -> tuple[Example, Callable[[], Any]]:
    """An example that lacks only its question's text; and the pixels to draw on, if any."""
    from jaxvqa.data.images import read_image
    from jaxvqa.models.perception.cached_perceiver import perceiver_for
    from jaxvqa.runs.evaluate import check_no_encoder

    question = Question("", 0, image_filename=args.image and str(args.image))
    if args.scenes:
        scene = _annotated_scene(args.scenes, args.image_index, world)
        return Example(question, scene), lambda: None
    pixels = functools.cache(functools.partial(read_image, args.image))
    if world.is_open:
        check_no_encoder(args.encoder)
        return Example(question, None, read_bytes(args.image), world), pixels
    (scene,) = perceiver_for(world, args.encoder).perceive([pixels()])
    return Example(question, dataclasses.replace(scene, world=world)), pixels


def _annotated_scene(path: Path, index: int | None, world: World) -> Scene:
    scenes = read_scenes(path, world)
    if index is None and len(scenes) == 1:
        (index,) = scenes
    if index not in scenes:
        cause = "pass --image_index" if index is None else f"no scene has image_index {index}"
        raise InputError(f"{path}: {cause}; the file's run from {min(scenes)} to {max(scenes)}")
    return scenes[index]


def describe(result: Result) -> str:
    lines = _workings(result) if "program" in result else []
    if result.get("confidence") is not None:
        lines.append(f"confidence: {result['confidence']:.2f}")
    lines += [f"doubtful: {reason}" for reason in result.get("doubts", ())]
    return "\n".join([*lines, f"answer: {_answer_text(result)}"])


def _answer_text(result: Result) -> str:
    return f"none; {result['error']}" if "error" in result else str(result["answer"])


def _workings(result: Result) -> list[str]:
    names = dict(enumerate(result["objects"]))

    def listed(indices: Any, open_changes: Any = ()) -> str:
        return ", ".join([*(names[index] for index in indices), *open_changes]) or "nothing"

    lines = [f"program: {' '.join(result['program'])}"]
    if result.get("tree"):
        chance = f", probability {result['probability']:.3f}" if "probability" in result else ""
        lines += [f"tree{chance}:", textwrap.indent(draw_trees(result["tree"]), "  ")]
    lines.append(f"scene, from {result['input']}: {listed(names)}")
    for step in result["steps"]:
        if hop := step["hop"]:
            names.update(hop["repainted"])
            lines.append(f"{hop['description']}: {listed(hop['remaining'], hop['open_changes'])}")
        elif step["value"] is not None:
            lines.append(f"{step['description']}: {step['value']}")
        else:
            lines.append(f"{step['description']}: {listed(step['objects'], step['open_changes'])}")
    return lines


if __name__ == "__main__":
    cli.run_script("ask")
