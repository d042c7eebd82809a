"""A program and its answer as arrays, from which `likelihood` works out how probable that is.

Filters and removals are first folded into `Kinds`, whose boxes are kept disjoint.
Multiplying their probabilities step by step would count one doubt about an object twice.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxvqa.errors import InputError
from jaxvqa.nn import soft_executor
from jaxvqa.nn.soft_executor import Primitive, Recorder, Tape
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.executor import as_answer
from jaxvqa.symbolic.operators.definition import BOOLEAN, INTEGER
from jaxvqa.symbolic.operators.kinds import Kinds, space_of
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.programs import Node, Program
from jaxvqa.symbolic.questions import Answer
from jaxvqa.symbolic.world import World

MAX_STEPS = 128
_AGAINST_A_NUMBER = {
    "exactly": "equal_integer",
    "at_least": "greater_or_equal",
    "at_most": "less_or_equal",
    "more_than": "greater_than",
    "fewer_than": "less_than",
}


class NotDifferentiable(InputError):
    pass


class Plan(NamedTuple):
    steps: Int[Any, "*questions steps 3"]  # a `Tape`'s
    masks: Bool[Any, "*questions steps values"]  # each step's box; the last is "may be absent"
    outputs: Int[Any, "*questions 3"]  # the registers of a truth, and of two sets that are counted
    counts: Bool[Any, "*questions sizes sizes"]  # the sizes of those that give the answer


class Beliefs(NamedTuple):
    """The probabilities of one scene."""

    present: Float[Array, "*batch objects"]
    values: Sequence[Float[Array, "*batch objects _values"]]  # of each attribute
    relations: Float[Array, "*batch relations subjects objects"]


@jax.default_matmul_precision("highest")  # a GPU's usual rounding takes probabilities past 1
def likelihood(plans: Plan, beliefs: Beliefs) -> Float[Array, " questions"]:
    """That each program has its answer, and that each object which it refers to is unique."""
    others = 1 - jnp.eye(len(beliefs.present))
    alike = jnp.stack([each @ each.T for each in beliefs.values])
    relations = jnp.concatenate([beliefs.relations, beliefs.relations.mT, alike]) * others
    relations = jnp.concatenate([relations, alike])
    ends = np.cumsum([each.shape[-1] for each in beliefs.values])
    *masks, may_be_absent = jnp.split(plans.masks.astype(jnp.float32), ends, axis=-1)
    evidence = beliefs.present + may_be_absent * (1 - beliefs.present)
    for mask, values in zip(masks, beliefs.values, strict=True):
        evidence *= mask @ values.T

    def one(plan: Plan, evidence: Array) -> Array:
        truth, *sets = soft_executor.run(Tape(plan.steps, evidence, relations))[plan.outputs]
        first, second = (soft_executor.count(each)[: len(plan.counts)] for each in sets)
        return truth[0] * (first @ plan.counts.astype(jnp.float32) @ second)

    return jax.vmap(one)(plans, evidence)


def plan_of(program: Program, answer: Answer, world: World, most: int) -> Plan:
    """`most` is the largest number of objects."""
    nodes = programs.to_nodes(programs.to_flat(program, world), world)  # which spells out `remove`
    planner, outputs = _Planner(world), list[Any]()
    for node in nodes:
        outputs.append(planner.output(node, *(outputs[at] for at in node.inputs)))
    return planner.plan(outputs[-1], answer, most)


@dataclasses.dataclass(frozen=True)
class _Set:
    kinds: Kinds
    related: int | None = None  # the register of what else its members must be
    within: "_Set | None" = None  # what earlier hops have left of the scene, if not everything


class _Object(NamedTuple):
    register: int
    within: _Set | None


class _Value(NamedTuple):
    of: int  # an object's register
    attribute: str | None  # None for whichever the answer is of


class _Truth(NamedTuple):
    register: int


class _Sum(NamedTuple):
    """Arithmetic on counts, or a comparison of them. Its leaves are "count" and "choose"."""

    operator: str
    inputs: tuple[Any, ...]


class _Planner:
    def __init__(self, world: World) -> None:
        self._world, self._counted, self._presupposed = world, list[int](), list[int]()
        self._space = space_of(world)
        self._bits = [self._space.bits[t] for terms in world.value_terms.values() for t in terms]
        self._recorder = Recorder(len(self._bits) + 1)
        self._apply, self._having = (
            functools.cache(self._recorder.apply),
            functools.cache(self._box),
        )

    def output(self, node: Node, *inputs: Any) -> Any:
        verb, _, attribute = node.operator.partition("_")
        if node.operator in self._world.operators:
            raise self._refusal(node)
        if attribute in self._world.attributes:
            return self._of_attribute(verb, attribute, node, *inputs)
        match node.operator, inputs:
            case "scene", ():
                return _Set(self._space.whole)
            case "filter_not", (objects,):
                return self._without(objects, _Set(self._space.having[node.values[0]]))
            case "intersect", (first, second):
                return self._both(first, second)
            case "union", (first, second):
                return self._either(first, second)
            case "others", (objects,):
                return self._without(self._scene(objects.within), objects)
            case "subtraction_set" | "keep", (objects, named):
                left = (self._both if verb == "keep" else self._without)(objects, named)
                return dataclasses.replace(left, within=left)
            case "unique" | "pick", (objects,):
                needed = Primitive.ONE if verb == "unique" else Primitive.ANY
                self._presupposed.append(self._apply(needed, members := self._members(objects)))
                return _Object(self._apply(Primitive.THE, members), objects.within)
            case "relate" | "converse", (item,):
                relations = self._world.relations
                at = relations.index(node.values[0]) + len(relations) * (verb == "converse")
                return self._linked(item, at)
            case "name", (objects,):
                return _Value(self.output(Node("pick"), objects).register, None)
            case "exist", (objects,):
                return _Truth(self._apply(Primitive.ANY, self._members(objects)))
            case "belongs", (item, objects):
                return _Truth(self._share(item.register, self._members(objects, True)))
            case "negate", (_Truth(truth),):
                return _Truth(self._apply(Primitive.NOT, truth))
            case "both" | "either", (_Truth(first), _Truth(second)):
                return _Truth(self._apply(Primitive[verb.upper()], first, second))
            case "by", (objects,):  # it matters only to operators that have no form here
                return objects
            case name, (objects,) if name in _AGAINST_A_NUMBER:
                count = self.output(Node("count"), objects)
                return _Sum(_AGAINST_A_NUMBER[name], (count, int(node.values[0])))
            case "choose", _:
                return _Sum("choose", (int(node.values[0]),))
            case "count", (objects,) if len(self._counted) < 2:
                self._counted.append(self._members(objects))
                return _Sum("count", (len(self._counted) - 1,))
        is_sum = inputs and all(isinstance(each, _Sum) for each in inputs)
        if is_sum and operators_of(self._world)[node.operator].output in (INTEGER, BOOLEAN):
            return _Sum(node.operator, (*inputs, *node.values))
        raise self._refusal(node)

    def _refusal(self, node: Node) -> NotDifferentiable:
        used = " of a third set" if node.operator == "count" else ""
        return NotDifferentiable(f"the operator {node.operator}{used} has no differentiable form")

    def _of_attribute(self, verb: str, attribute: str, node: Node, *inputs: Any) -> Any:
        attributes = list(self._world.attributes)
        at = 2 * len(self._world.relations) + attributes.index(attribute)
        if verb == "filter":
            term = self._world.terms[attribute][node.values[0]]
            return self._both(inputs[0], _Set(self._space.having[term]))
        if verb == "query":
            return _Value(inputs[0].register, attribute)
        if verb == "same":
            return self._linked(inputs[0], at)
        alike = self._apply(Primitive.RELATED, inputs[1].of, at + len(attributes))
        return _Truth(self._share(inputs[0].of, alike))

    def plan(self, result: Any, answer: Answer, most: int) -> Plan:
        truths, counts = self._presupposed, np.ones((most + 1, most + 1), bool)
        if isinstance(result, _Sum):
            counts = _sizes_that_give(result, answer, self._world, most)
        elif isinstance(result, _Value):
            truths.append(
                self._share(result.of, self._members(_Set(self._answered(result, answer)), True))
            )
        elif answer in ("yes", "no"):
            denied = self._apply(Primitive.NOT, result.register) if answer == "no" else None
            truths.append(result.register if denied is None else denied)
        else:
            raise InputError(f"its answer is {answer!r}, but its program gives yes or no")
        always = self._members(_Set(self._space.whole), True)
        truth = functools.reduce(functools.partial(self._apply, Primitive.BOTH), truths or [always])
        nothing = self._having(0, True)
        steps, masks = self._recorder.recorded()
        if len(steps) > MAX_STEPS:
            raise InputError(f"its program takes over {MAX_STEPS} steps to differentiate")
        outputs = np.array([truth, *self._counted, nothing, nothing][:3], np.int16)
        return Plan(steps.astype(np.int16), masks.astype(bool), outputs, counts)

    def _answered(self, value: _Value, answer: Answer) -> Kinds:
        world = self._world
        for attribute in [value.attribute] if value.attribute else reversed(list(world.attributes)):
            for name in world.attributes[attribute]:
                if world.answer(name) == answer:
                    return self._space.whole & self._space.having[world.terms[attribute][name]]
        raise InputError(
            f"its answer, {answer!r}, is no {value.attribute or 'value'} of this world"
        )

    def _box(self, box: int, may_be_absent: bool) -> int:
        allowed = (bool(box & bit) for bit in self._bits)
        return self._recorder.having(np.array([*allowed, may_be_absent]))

    def _members(self, objects: _Set, may_be_absent: bool = False) -> int:
        parts = (self._having(box, may_be_absent) for box in objects.kinds.boxes or (0,))
        register = functools.reduce(functools.partial(self._apply, Primitive.PLUS), parts)
        return self._and(register, objects.related)

    def _and(self, first: int | None, second: int | None) -> Any:
        if first is None or second is None or first == second:
            return second if first is None else first
        return self._apply(Primitive.BOTH, first, second)

    def _share(self, item: int, objects: int) -> int:
        return self._apply(Primitive.TOTAL, self._and(item, objects))

    def _scene(self, within: _Set | None) -> _Set:
        return dataclasses.replace(within or _Set(self._space.whole), within=within)

    def _linked(self, item: _Object, relation: int) -> _Set:
        related = self._apply(Primitive.RELATED, item.register, relation)
        return self._both(self._scene(item.within), _Set(self._space.whole, related))

    def _both(self, first: _Set, second: _Set) -> _Set:
        related = self._and(first.related, second.related)
        return _Set(first.kinds & second.kinds, related, first.within)

    def _without(self, first: _Set, second: _Set) -> _Set:
        if second.related not in (None, first.related):
            spared = self._apply(Primitive.NOT, self._members(second, True))
            return dataclasses.replace(first, related=self._and(first.related, spared))
        if len((kinds := first.kinds - second.kinds).boxes) > MAX_STEPS:
            raise InputError(f"its program takes over {MAX_STEPS} steps to differentiate")
        return dataclasses.replace(first, kinds=kinds)

    def _either(self, first: _Set, second: _Set) -> _Set:
        if first.related == second.related:
            return dataclasses.replace(
                first, kinds=first.kinds | self._without(second, first).kinds
            )
        halves = (self._members(each, True) for each in (first, second))
        return _Set(self._space.whole, self._apply(Primitive.EITHER, *halves), first.within)


@functools.lru_cache(maxsize=4096)
def _sizes_that_give(result: _Sum, answer: Answer, world: World, most: int) -> np.ndarray:
    def value(term: Any, sizes: tuple[int, ...]) -> Any:
        if not isinstance(term, _Sum):
            return term
        if term.operator in ("count", "choose"):
            return sizes[term.inputs[0]] if term.operator == "count" else term.inputs[0]
        inputs = (value(each, sizes) for each in term.inputs)
        return operators_of(world)[term.operator].apply(None, *inputs)

    def gives(sizes: tuple[int, ...]) -> bool:
        try:
            return as_answer(value(result, sizes), world) == answer
        except ProgramError:
            return False

    table = np.reshape([*map(gives, np.ndindex(most + 1, most + 1))], (most + 1, most + 1))
    if not table.any():
        raise InputError(
            f"its program cannot give its answer, {answer!r}, with up to {most} objects"
        )
    return table
