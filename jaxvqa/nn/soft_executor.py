"""Runs a program on probabilities. The pure-Python executor defines what it should give.

A program is recorded as a tape of a few primitives, so one compiled function runs every program.
Each step leaves a register with a number for each object: for a set, the probability that the
object is in it; for "the" object, that it is the one meant; and for a truth, its probability.
"""

import dataclasses
import enum
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

_TINY, _NEARLY_NEVER = 1e-30, 1e-7


class Primitive(enum.IntEnum):
    HAVING = 0  # the step's own row of evidence
    BOTH = 1
    EITHER = 2
    NOT = 3
    THE = 4  # one member of a set, given that there is one
    RELATED = 5  # what stands in a relation to "the" object
    ANY = 6  # whether a set has a member
    TOTAL = 7
    PLUS = 8  # either of two that exclude each other
    ONE = 9  # whether a set has exactly one member


class Tape(NamedTuple):
    steps: Int[Array | np.ndarray, "steps 3"]  # a primitive, a register, and a second or a relation
    evidence: Float[Array | np.ndarray, "steps objects"]
    relations: Float[Array | np.ndarray, "relations subjects objects"]


@jax.jit
def run(tape: Tape) -> Float[Array, "steps objects"]:
    """Every register. It is differentiable in the evidence and the relations."""

    def step(registers: Array, inputs: tuple) -> tuple[Array, None]:
        at, (primitive, first, second), evidence = inputs
        a, b = registers[first], registers[second]
        results = {
            Primitive.HAVING: evidence,
            Primitive.BOTH: a * b,
            Primitive.EITHER: a + b - a * b,
            Primitive.NOT: 1 - a,
            Primitive.THE: a * jnp.exp(-jnp.log(jnp.maximum(a.sum(), _TINY))),
            Primitive.RELATED: jnp.dot(jnp.asarray(tape.relations)[second], a, precision="highest"),
            Primitive.ANY: 1 - _none(a),
            Primitive.TOTAL: a.sum(),
            Primitive.PLUS: a + b,
            Primitive.ONE: _none(a) * (a / _absent(a)).sum(),
        }
        choices = jnp.stack([jnp.broadcast_to(results[each], a.shape) for each in Primitive])
        return registers.at[at].set(choices[primitive]), None

    inputs = jnp.arange(len(tape.steps)), tape.steps, tape.evidence
    return jax.lax.scan(step, jnp.zeros_like(tape.evidence), inputs)[0]


def _absent(members: Array) -> Array:
    return jnp.maximum(1 - members, _NEARLY_NEVER)


def _none(members: Array) -> Array:
    return jnp.exp(jnp.log(_absent(members)).sum())


@jax.jit
def count(members: Float[Array, " objects"]) -> Float[Array, " objects+1"]:
    """The probability of each size of a set whose members are independent."""

    def add(sizes: Array, member: Array) -> tuple[Array, None]:
        return sizes * (1 - member) + jnp.roll(sizes, 1) * member, None

    return jax.lax.scan(add, jnp.zeros(len(members) + 1).at[0].set(1), members)[0]


@dataclasses.dataclass
class Recorder:
    """Each method adds a step, and returns its register."""

    objects: int
    _steps: list[tuple[int, int, int]] = dataclasses.field(default_factory=list)
    _evidence: dict[int, np.ndarray] = dataclasses.field(default_factory=dict)
    _relations: list[np.ndarray] = dataclasses.field(default_factory=list)

    def apply(self, primitive: Primitive, first: int = 0, second: int = 0) -> int:
        self._steps.append((primitive, first, second))
        return len(self._steps) - 1

    def having(self, evidence: Float[np.ndarray, " objects"]) -> int:
        self._evidence[len(self._steps)] = evidence
        return self.apply(Primitive.HAVING)

    def related(self, pairs: Float[np.ndarray, "subjects objects"], item: int) -> int:
        self._relations.append(pairs)
        return self.apply(Primitive.RELATED, item, len(self._relations) - 1)

    def recorded(self) -> tuple[Int[np.ndarray, "steps 3"], Float[np.ndarray, "steps objects"]]:
        evidence = np.zeros((len(self._steps), self.objects), np.float32)
        for at, row in self._evidence.items():
            evidence[at] = row
        return np.array(self._steps, np.int32), evidence

    def tape(self) -> Tape:
        """Padded to one of a few shapes, with objects that are in no set."""
        steps, objects = _room(len(self._steps), 32), _room(self.objects, 128)
        relations = np.array(self._relations, np.float32).reshape(-1, self.objects, self.objects)
        shapes = (steps, 3), (steps, objects), (_room(len(relations), 4), objects, objects)
        return Tape._make(
            np.pad(array, [(0, room - size) for room, size in zip(shape, array.shape, strict=True)])
            for array, shape in zip((*self.recorded(), relations), shapes, strict=True)
        )


def _room(size: int, least: int) -> int:
    return max(least, 1 << (size - 1).bit_length())
