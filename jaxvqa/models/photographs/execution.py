"""GQA's operators on probabilities, whether those come from a photograph or from a scene graph."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Float

from jaxvqa.nn import soft_executor
from jaxvqa.nn.soft_executor import Primitive, Recorder
from jaxvqa.symbolic.errors import InapplicableProgram, MalformedProgram
from jaxvqa.symbolic.programs import Node, Program
from jaxvqa.symbolic.questions import Answer
from jaxvqa.worlds.gqa import words

MAX_NODES = 100
Row = Float[np.ndarray, " objects"]
Pairs = Float[np.ndarray, "subjects objects"]
Values = tuple[Sequence[str], Float[np.ndarray, "values objects"]]
Registers = Float[np.ndarray, "steps objects"]
Readout = Callable[[Registers], tuple[Sequence[Answer], np.ndarray]]


class Referent(NamedTuple):
    """What a program says of some objects, which may guide a look at them."""

    noun: str = ""
    verb: str = ""  # of which they are the object, as in "what the man is wearing"
    other: str = ""  # the noun at the other end of their relation


class Evidence(Protocol):
    """For each of some objects, or each pair, the probability that words are true of it."""

    def __len__(self) -> int: ...

    def named(self, said: str) -> Row: ...

    def sought(self, of: Referent) -> Row: ...

    def having(self, said: str, of: Referent) -> Row: ...

    def lacking(self, said: str, of: Referent) -> Row: ...

    def related(self, said: str) -> Pairs: ...

    def exceeding(self, comparative: str) -> Pairs: ...

    def alike(self, attribute: str) -> Pairs: ...

    def values(self, attribute: str, of: Referent) -> Values: ...

    def options(self, offered: Sequence[str], of: Referent) -> Values: ...


@dataclasses.dataclass(frozen=True)
class Outcome:
    answers: dict[Answer, float]  # their probabilities, the likeliest first
    members: dict[int, Row]  # of each set and each object, by its node


def execute(program: Program, evidence: Evidence) -> Outcome:
    if len(program) > MAX_NODES:
        raise MalformedProgram(f"a program about a photograph has at most {MAX_NODES} nodes")
    recording = _Recording(program, evidence)
    readout = recording.answer(program[-1])
    registers = np.asarray(soft_executor.run(recording.recorder.tape()))[:, : len(evidence)]
    answers, weights = readout(registers)
    if not (total := weights.sum()) > 0:
        raise InapplicableProgram("nothing in the scene tells the answer")
    chances = defaultdict[Answer, float](float)
    for answer, chance in zip(answers, (weights / total).tolist(), strict=True):
        chances[answer] += chance
    return Outcome(
        dict(sorted(chances.items(), key=lambda each: -each[1])),
        {node: registers[at] for node, at in recording.registers.items()},
    )


def referent(program: Program, at: int) -> Referent:
    """Of a node that gives a set or an object."""
    noun = ""
    while (node := program[at]).operator.startswith(("filter_", "unique")):
        noun = noun or (node.values[0] if node.operator == "filter_name" else "")
        (at,) = node.inputs
    other = referent(program, node.inputs[0]).noun if node.values else ""
    return Referent(noun, node.values[0] if node.operator == "converse" else "", other)


class _Recording:
    def __init__(self, program: Program, evidence: Evidence) -> None:
        self._program, self._evidence = program, evidence
        self.recorder, self.registers = Recorder(len(evidence)), dict[int, int]()
        self._apply = self.recorder.apply

    def answer(self, node: Node) -> Readout:
        inputs, evidence = node.inputs, self._evidence
        match node.operator:
            case "query":
                return self._value_of(
                    inputs[0], evidence.values(node.values[0], self._of(inputs[0]))
                )
            case "which":
                values = evidence.options(self._offered(node), self._of(inputs[0]))
                return self._value_of(inputs[0], values)
            case "which_relation":
                offered, ends = self._offered(node), self._each(inputs[::3])
                return _likeliest(
                    offered, [self._holds(evidence.related(o), *ends) for o in offered]
                )
            case "common":
                ends = self._each(inputs)
                shared = [self._holds(evidence.alike(each), *ends) for each in words.COMMON]
                return _likeliest(words.COMMON, shared)
            case "compare":
                ends, pairs = self._each(inputs), evidence.exceeding(*node.values)
                wins = [self._holds(pairs, *ends), self._holds(pairs.T, *ends)]
                return _likeliest([self._of(each).noun or "object" for each in inputs], wins)
            case "count":
                at = self._objects(inputs[0])
                return lambda registers: _counts(registers[at])
            case "no_question":
                raise InapplicableProgram("the operators cannot express this question")
        truth = self._truth(node)
        return _likeliest(("yes", "no"), [truth, self._apply(Primitive.NOT, truth)])

    def _truth(self, node: Node) -> int:
        inputs = node.inputs
        match node.operator:
            case "exist":
                return self._apply(Primitive.ANY, self._objects(inputs[0]))
            case "both" | "either":
                halves = (self._truth(self._program[each]) for each in inputs)
                return self._apply(Primitive[node.operator.upper()], *halves)
            case "belongs":
                return self._belongs(*inputs)
            case "both_belong":
                halves = (self._belongs(each, inputs[2]) for each in inputs[:2])
                return self._apply(Primitive.BOTH, *halves)
            case "equal" | "differ":
                truth = self._holds(self._evidence.alike(*node.values), *self._each(inputs))
            case _:  # "uniform" or "varied"
                unlike = (1 - self._evidence.alike(*node.values)) * (
                    1 - np.eye(len(self._evidence))
                )
                objects = self._objects(inputs[0])
                others = self.recorder.related(unlike, self._apply(Primitive.THE, objects))
                some = self._apply(Primitive.ANY, self._apply(Primitive.BOTH, objects, others))
                return some if node.operator == "varied" else self._apply(Primitive.NOT, some)
        return truth if node.operator == "equal" else self._apply(Primitive.NOT, truth)

    def _objects(self, at: int, of: Referent | None = None) -> int:
        """A set or an object. Its filters are judged as of that `Referent`, or else of its own."""
        node, evidence, of = self._program[at], self._evidence, of or self._of(at)
        match node.operator:
            case "scene":
                register = self.recorder.having(np.ones(len(evidence)))
            case "unique":
                register = self._apply(Primitive.THE, self._objects(node.inputs[0]))
            case "union":
                register = self._apply(Primitive.EITHER, *self._each(node.inputs))
            case "filter_name":
                register = self._narrowed(node, of, evidence.named(*node.values))
            case "filter_attr":
                register = self._narrowed(node, of, evidence.having(node.values[0], of))
            case "filter_not":
                register = self._narrowed(node, of, evidence.lacking(node.values[0], of))
            case link:
                pairs = (evidence.alike if link == "same" else evidence.related)(*node.values)
                pairs = pairs.T if link == "converse" else pairs
                pairs = pairs if of.noun else pairs * evidence.sought(of)[:, None]
                register = self.recorder.related(pairs, self._objects(node.inputs[0]))
        self.registers[at] = register
        return register

    def _narrowed(self, node: Node, of: Referent, fits: Row) -> int:
        objects = self._objects(node.inputs[0], of)
        return self._apply(Primitive.BOTH, objects, self.recorder.having(fits))

    def _each(self, nodes: Sequence[int]) -> list[int]:
        return [self._objects(at) for at in nodes]

    def _of(self, at: int) -> Referent:
        return referent(self._program, at)

    def _offered(self, node: Node) -> list[str]:
        return [self._program[at].values[0] for at in node.inputs[1:3]]

    def _belongs(self, item: int, objects: int) -> int:
        of = self._of(objects) if self._of(objects).noun else self._of(item)
        return self._share(self._objects(item), self._objects(objects, of))

    def _holds(self, pairs: Pairs, subject: int, item: int) -> int:
        return self._share(subject, self.recorder.related(pairs, item))

    def _share(self, item: int, objects: int) -> int:
        return self._apply(Primitive.TOTAL, self._apply(Primitive.BOTH, item, objects))

    def _value_of(self, item: int, values: Values) -> Readout:
        at = self._objects(item)
        return lambda registers: (values[0], values[1] @ registers[at])


def _likeliest(answers: Sequence[Answer], truths: Sequence[int]) -> Readout:
    return lambda registers: (answers, registers[truths, 0].clip(0))


def _counts(members: Row) -> tuple[Sequence[Answer], np.ndarray]:
    sizes = np.asarray(soft_executor.count(members))
    return range(len(sizes)), sizes
