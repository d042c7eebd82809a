"""Checks a questions file against any scenes, in one pass and without holding the questions."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from jaxvqa.audit.leaks import HeldOut, Leaks
from jaxvqa.audit.novelty import Wording, novelty
from jaxvqa.audit.profile import Profile
from jaxvqa.data.files.questions import parse_questions, question_despite_program, scene_of
from jaxvqa.data.files.scenes import read_scenes
from jaxvqa.evaluation.breakdown import by_hops
from jaxvqa.storage.files import PathLike
from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.questions import Question
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World

# Every question has exactly one of these.
VERDICTS = ("agree", "disagree", "invalid", "no_program", "no_answer", "no_scene")


@dataclasses.dataclass(frozen=True)
class SplitFiles:
    questions: PathLike
    scenes: PathLike | None = None


@dataclasses.dataclass(frozen=True)
class _Entry:
    question: Question
    scene: Scene | None
    unreadable: str | None  # why its program could not be read


def audit_files(
    files: SplitFiles,
    training: SplitFiles | None = None,
    held_out: HeldOut | None = None,
    world: World = CLEVR,
) -> dict[str, Any]:
    """Runs the stored programs, describes the data, and looks for leaks from training.

    Without scenes, programs are checked but not run.
    Without `training`, the questions whose `split` is "train" stand for the training split.
    """
    verdicts = dict.fromkeys(VERDICTS, 0)
    problems: list[dict[str, Any]] = []
    profiles: dict[int | None, Profile] = collections.defaultdict(Profile)
    uses: collections.Counter[int] = collections.Counter()
    leaks, tested, trained = Leaks(held_out, world), Wording(), Wording()
    scenes_in = functools.lru_cache(maxsize=1)(read_scenes)
    for entry in _entries(files, scenes_in, world):
        question, scene = entry.question, entry.scene
        verdict, trace, cause = _judge(entry, world)
        verdicts[verdict] += 1
        if cause:
            problems.append(_problem(question, verdict, cause))
        valid = dataclasses.replace(question, program=None) if verdict == "invalid" else question
        profiles[question.hops].add(valid, scene, trace, world)
        uses[question.question_index] += 1
        trains = training is None and question.split == "train"
        leaks.add(question, scene, trains=trains)
        (trained if trains else tested).add(question)
    if training:
        for entry in _entries(training, scenes_in, world):
            leaks.add(entry.question, entry.scene, trains=True)
            trained.add(entry.question)
    return {
        **verdicts,
        **sum(profiles.values(), Profile()).to_json(),
        "by_hops": by_hops(profiles),
        **novelty(tested, trained),
        "duplicate_ids": [index for index, count in uses.items() if count > 1],
        "leaks": leaks.to_json(),
        "problems": problems,
    }


def _entries(
    files: SplitFiles, scenes_in: Callable[..., Mapping[int, Scene]], world: World
) -> Iterator[_Entry]:
    scenes = scenes_in(files.scenes, world) if files.scenes else {}
    parse = functools.partial(question_despite_program, world=world)
    for question, unreadable in parse_questions(files.questions, parse):
        scene = scene_of(question, scenes, files.scenes) if files.scenes else None
        yield _Entry(question, scene, unreadable)


def _judge(entry: _Entry, world: World) -> tuple[str, executor.Trace | None, str | None]:
    """The verdict, the program's trace if it ran, and what is wrong if anything is."""
    program, stored = entry.question.program, entry.question.answer
    if program is None:
        return ("invalid" if entry.unreadable else "no_program"), None, entry.unreadable
    try:
        if entry.scene is None:
            programs.check(program, world)
            return "no_scene", None, None
        if programs.hop_positions(program, world):
            trace = executor.trace(program, entry.scene)
        else:
            trace = executor.Trace(executor.execute(program, entry.scene), ())
    except ProgramError as error:
        return "invalid", None, str(error)
    if stored is None:
        return "no_answer", trace, None
    if trace.answer == stored:
        return "agree", trace, None
    return "disagree", trace, f"the file says {stored!r}, but the program gives {trace.answer!r}"


def _problem(question: Question, verdict: str, cause: str) -> dict[str, Any]:
    return {
        "question_index": question.question_index,
        "image_index": question.image_index,
        "question": question.text,
        "verdict": verdict,
        "cause": cause,
    }
