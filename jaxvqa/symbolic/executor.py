"""Runs a program on a scene. The caller's scene is never changed."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from jaxvqa.symbolic import programs
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.operators.changes import values_of
from jaxvqa.symbolic.operators.sets import Selection, indices
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.programs import Node, Program, Tokens
from jaxvqa.symbolic.questions import Answer, Prediction
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.trace_text import step_phrases
from jaxvqa.symbolic.world import World

AnyProgram = Sequence[Node] | Sequence[str] | str


@dataclasses.dataclass(frozen=True)
class Hop:
    """One change to the scene, and the scene after it."""

    description: str  # such as "remove all blue cubes"
    removed: tuple[int, ...]  # annotated objects that went
    remaining: tuple[int, ...]  # annotated objects that are left
    open_changes: tuple[str, ...]  # objects added or subtracted without saying which: "+2 red"
    changed: bool
    repainted: tuple[tuple[int, str], ...] = ()  # each object that it altered, and what that now is


@dataclasses.dataclass(frozen=True)
class Step:
    """One set that the program describes, one change, or what a world's own operator gave."""

    description: str  # such as "cubes left of the red sphere"
    present: tuple[int, ...]  # the annotated objects before it
    objects: tuple[int, ...]  # those that it describes; or that the change leaves, or repaints
    open_changes: tuple[str, ...] = ()  # as a hop's, among the objects that it describes
    hop: Hop | None = None
    value: str | None = None  # what an own operator gave, if that is no set of objects


@dataclasses.dataclass(frozen=True)
class Trace:
    answer: Answer
    hops: tuple[Hop, ...]
    steps: tuple[Step, ...] = ()


class Workings(NamedTuple):
    scene: Scene
    steps: tuple[Step, ...]


def workings(prediction: Prediction, scene: Scene | None) -> Workings | None:
    """How a prediction came about, if it has a scene: that which it saw, or else the one given."""
    if prediction.workings or scene is None:
        return prediction.workings
    has_run = prediction.program and prediction.answer is not None
    return Workings(scene, trace(prediction.program or (), scene).steps if has_run else ())


def execute(program: AnyProgram, scene: Scene) -> Answer:
    """The answer of a program in either form. Raises a `ProgramError` if it has none."""
    nodes, needed = _prepare(program, scene.world)
    return as_answer(_run(nodes, needed, scene)[0][-1], scene.world)


def try_execute(program: AnyProgram, scene: Scene) -> Answer | None:
    try:
        return execute(program, scene)
    except ProgramError:
        return None


def trace(program: AnyProgram, scene: Scene) -> Trace:
    """Like `execute`, but also says what each operator did."""
    nodes, needed = _prepare(program, scene.world)
    values, scenes = _run(nodes, needed, scene)
    steps: list[Step] = []
    for position, words in step_phrases(nodes, needed, scene.world):
        node, value = nodes[position], values[position]
        if not isinstance(value, Selection):
            present = tuple(range(len(scene.objects))) if not steps else _left_by(steps[-1])
            steps.append(Step(words, present, (), value=_shown(value, scene.world)))
        elif operators_of(scene.world)[node.operator].mutates:
            source = node.inputs[0]
            hop = _hop(words, values[source], value, scenes[source], scenes[position])
            shown = tuple(dict(hop.repainted)) if hop.repainted else hop.remaining
            steps.append(Step(words, _listed(values[source].members), shown, hop.open_changes, hop))
        else:
            changes = tuple(map(str, value.own_changes()))
            steps.append(Step(words, _listed(value.present), _listed(value.members), changes))
    hops = tuple(step.hop for step in steps if step.hop)
    return Trace(as_answer(values[-1], scene.world), hops, tuple(steps))


def outputs(program: AnyProgram, scene: Scene) -> tuple[Program, list[Any]]:
    """The nodes, and the output of each that the answer depends on."""
    nodes, needed = _prepare(program, scene.world)
    return nodes, _run(nodes, needed, scene)[0]


def as_answer(value: Any, world: World) -> Answer:
    if isinstance(value, str):
        return world.answer(value)
    return ("yes" if value else "no") if isinstance(value, bool) else value


def _prepare(program: AnyProgram, world: World) -> tuple[Program, tuple[int, ...]]:
    if isinstance(program, str):
        return _prepare_flat(tuple(program.split()), world)
    if program and isinstance(program[0], str):
        return _prepare_flat(tuple(program), world)
    return _prepare_nodes(cast(Program, tuple(program)), world)


@functools.lru_cache(maxsize=4096)
def _prepare_flat(tokens: Tokens, world: World) -> tuple[Program, tuple[int, ...]]:
    return _prepare_nodes(programs.to_nodes(tokens, world), world)


def _prepare_nodes(nodes: Program, world: World) -> tuple[Program, tuple[int, ...]]:
    """The checked nodes, and the positions of those that the answer depends on."""
    programs.check(nodes, world)
    needed = {len(nodes) - 1}
    for position in reversed(range(len(nodes))):
        if position in needed:
            needed.update(nodes[position].inputs)
    return nodes, tuple(sorted(needed))


def _run(nodes: Program, needed: Sequence[int], scene: Scene) -> tuple[list[Any], list[Scene]]:
    """Each node's output, and the scene that it speaks of, which painting may have changed."""
    values: list[Any] = [None] * len(nodes)
    table, scenes = operators_of(scene.world), [scene] * len(nodes)
    for position in needed:
        node = nodes[position]
        operator, inputs = table[node.operator], [values[source] for source in node.inputs]
        seen = scenes[node.inputs[0]] if node.inputs and not operator.rewinds else scene
        try:
            values[position] = operator.apply(seen, *inputs, *node.values)
        except ProgramError as error:
            failure = type(error)(f"{node.token}: {error}")
            failure.position, failure.operator = position, node.operator
            raise failure from None
        if operator.repaints:
            for term in node.values or values_of(inputs[2]):
                seen = seen.repainted(set(indices(inputs[1].members)), term)
        scenes[position] = seen
    return values, scenes


def _listed(objects: int) -> tuple[int, ...]:
    return tuple(indices(objects))


def _left_by(step: Step) -> tuple[int, ...]:
    return step.hop.remaining if step.hop else step.present


def _shown(value: Any, world: World) -> str:
    if isinstance(value, list | set | frozenset) or type(value) is tuple:
        return ", ".join(sorted(map(str, value))) or "nothing"
    return str(as_answer(value, world))


def _hop(words: str, before: Selection, after: Selection, old: Scene, new: Scene) -> Hop:
    pairs = enumerate(zip(old.kinds, new.kinds, strict=True))
    repainted = tuple((index, new.names[index]) for index, (was, now) in pairs if was != now)
    return Hop(
        description=words,
        removed=_listed(before.members & ~after.members),
        remaining=_listed(after.members),
        open_changes=tuple(map(str, after.changes)),
        changed=(before.members, before.changes, ()) != (after.members, after.changes, repainted),
        repainted=repainted,
    )
