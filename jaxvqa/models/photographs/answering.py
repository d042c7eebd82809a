"""Answers a parsed question of GQA's world, from its scene graph or from its photograph."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from jaxvqa.models.photographs import geometry
from jaxvqa.models.photographs.execution import Outcome, execute, referent
from jaxvqa.models.photographs.graph_evidence import GraphEvidence
from jaxvqa.models.photographs.perceiver import OpenPerceiver
from jaxvqa.models.photographs.photograph_evidence import (
    PhotographEvidence,
    look_and_execute,
)
from jaxvqa.models.photographs.phrases import captions
from jaxvqa.models.photographs.reranking import Reranker, calibrated
from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.errors import InapplicableProgram, ProgramError
from jaxvqa.symbolic.executor import Step, Workings
from jaxvqa.symbolic.programs import Program
from jaxvqa.symbolic.questions import Example, Prediction
from jaxvqa.symbolic.scenes import Scene, SceneObject
from jaxvqa.symbolic.trace_text import phrases, step_phrases
from jaxvqa.worlds import wordnet
from jaxvqa.worlds.gqa import WORLD

CONFIDENT = 0.7  # a less likely answer is doubted
_FOUND = 0.1  # an object that is less likely may not be in the picture at all
_MOST_SHOWN = 8  # objects in a step
_MISREAD = 0.5  # the share of its confidence that an answer keeps if the words raise doubts


class Answerer:
    """`fitted` is what `fitting.fit` learned from photographs and their answers, if anything."""

    def __init__(
        self, fitted: Mapping[str, Any] | None = None, perceiver: OpenPerceiver | None = None
    ) -> None:
        self._reranker, self._given = fitted and Reranker(**fitted), perceiver

    @functools.cached_property
    def _perceiver(self) -> OpenPerceiver:
        perceiver = self._given or OpenPerceiver()
        perceiver.prepare(captions())
        return perceiver

    def predict(self, example: Example, parsed: Prediction) -> Prediction:
        """`parsed` with its answer; or as it is, if there is nothing to answer from."""
        parsed = dataclasses.replace(parsed, is_run=bool(example.scene or example.image))
        if parsed.error or not parsed.is_run:
            return parsed
        try:
            program = programs.to_nodes(parsed.program or (), WORLD)
            programs.check(program, WORLD)
            if program[-1].operator == "no_question":
                parsed = dataclasses.replace(parsed, doubts=())  # all its words were skipped
                raise InapplicableProgram("the operators cannot express this question")
            parsed = dataclasses.replace(parsed, doubts=(*parsed.doubts, *_unranked(program)))
            if example.scene:
                return _from_graph(program, example.scene, parsed)
            return self._from_photograph(program, example, parsed)
        except ProgramError as error:
            doubts = (*parsed.doubts, str(error))
            confidence = None if example.scene else 0.0
            return dataclasses.replace(
                parsed, error=str(error), doubts=doubts, confidence=confidence
            )

    def _from_photograph(
        self, program: Program, example: Example, parsed: Prediction
    ) -> Prediction:
        assert example.image is not None
        name = example.question.image_filename or "the picture"
        evidence, outcome = look_and_execute(program, self._perceiver.look(example.image, name))
        if self._reranker:
            answers = self._reranker(program, outcome.answers, evidence.seen())
        else:
            answers = calibrated(program, outcome.answers)
        (answer, confidence), *others = answers.items()
        confidence *= _MISREAD if parsed.doubts else 1
        doubts = [*parsed.doubts, *_unseen(program, outcome), *_unjudged(program)]
        if confidence < CONFIDENT and not parsed.doubts:
            doubts.append(f"it might be {others[0][0]}" if others else "no other name was tried")
        return dataclasses.replace(
            parsed,
            answer=answer,
            confidence=confidence,
            doubts=tuple(dict.fromkeys(doubts)),
            workings=_as_seen(program, outcome, evidence),
        )


def _from_graph(program: Program, scene: Scene, parsed: Prediction) -> Prediction:
    """Where the program has no exact answer, near matches count: a cup may be the "mug"."""
    try:
        return dataclasses.replace(parsed, answer=executor.execute(program, scene))
    except InapplicableProgram as error:
        outcome = execute(program, GraphEvidence(scene))
        steps = (
            Step(words, tuple(range(len(scene.objects))), objects)
            for _, words, objects in _steps(program, outcome)
        )
        return dataclasses.replace(
            parsed,
            answer=next(iter(outcome.answers)),
            doubts=(*parsed.doubts, f"the nearest match was taken, since {_cause(error)}"),
            workings=Workings(scene, tuple(steps)),
        )


def _cause(error: ProgramError) -> str:
    return str(error).partition(": ")[2]


def _steps(program: Program, outcome: Outcome) -> Iterator[tuple[int, str, tuple[int, ...]]]:
    """Each step's node, its words, and its likely objects, the likeliest first."""
    for at, words in step_phrases(program, tuple(range(len(program))), WORLD):
        members = outcome.members[at]
        least = members.max() / 2 if program[at].operator == "unique" else 0.5
        order = np.argsort(-members, kind="stable")[:_MOST_SHOWN].tolist()
        if not _is_a_test(program, at):
            yield at, words, tuple(index for index in order if members[index] >= least > 0)


def _is_a_test(program: Program, at: int) -> bool:
    """Of one object, as "red" is in "Is the car red?". No other object was judged with care."""
    return any(n.operator.endswith(("belongs", "_belong")) and n.inputs[-1] == at for n in program)


def _as_seen(program: Program, outcome: Outcome, evidence: PhotographEvidence) -> Workings:
    """A scene of just the objects that some step names."""
    objects, steps = dict[int, SceneObject](), []
    for at, words, found in _steps(program, outcome):
        for index in (index for index in found if index not in objects):
            name, box = evidence.name_of(index, referent(program, at).noun), evidence.boxes[index]
            fields = {"name": name, "box": box.round().astype(int).tolist()}
            objects[index] = SceneObject.of(fields)
        steps.append((words, tuple(map(list(objects).index, found))))
    present = tuple(range(len(objects)))
    return Workings(
        Scene(tuple(objects.values()), world=WORLD),
        tuple(Step(words, present, found) for words, found in steps),
    )


def _unseen(program: Program, outcome: Outcome) -> Iterator[str]:
    said = phrases(program, range(len(program)), WORLD)
    for at, node in enumerate(program):
        if node.operator == "unique" and outcome.members[node.inputs[0]].sum() < _FOUND:
            yield f"{said[at]} was not clearly seen"


def _unjudged(program: Program) -> Iterator[str]:
    for node in program:
        if node.operator in ("relate", "converse") and not geometry.has_rule(*node.values):
            yield f"boxes cannot show {node.values[0]!r}, so what is nearby was taken"


def _unranked(program: Program) -> Iterator[str]:
    for node in program:
        if node.operator == "filter_attr" and wordnet.is_superlative(*node.values):
            yield f"no operator ranks objects, as {node.values[0]!r} asks"
