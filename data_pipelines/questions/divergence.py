"""Divides programs into two sets with like atoms and unlike compounds, as CFQ's splits are."""

import array
import functools
import math
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

import numpy as np
import scipy.sparse
from jaxtyping import Bool, Float, Int

from data_pipelines.questions.templates import Template, outline
from jaxvqa.errors import InputError
from jaxvqa.symbolic.analysis import compounds
from jaxvqa.symbolic.programs import Program

MAX_TEMPLATES = 2000
LEAST_DIVERGENCE = 0.1
_TRAIN, _TEST = 0, 1
_USED = 0.3  # the share of the templates that is placed; the rest would bring the sides together
_ATOM_WEIGHT = 5  # what a gain in atom divergence costs, against one in compound divergence
_TURNS = 600  # to place more programs, a turn takes several; templates are never so many

Rows = Bool[np.ndarray, " programs"] | Int[np.ndarray, " chosen"] | list[int]


class PartCounts:
    """How often each of many programs has each part: each atom, or each compound."""

    def __init__(self, parts_of: Callable[[Program], Iterable[Hashable]], alpha: float) -> None:
        self.alpha = alpha
        self.columns: dict[Hashable, int] = {}
        self._parts_of = parts_of
        self._found, self._ends = array.array("i"), array.array("i", [0])

    def add(self, program: Program) -> None:
        columns = self.columns
        self._found.extend([columns.setdefault(p, len(columns)) for p in self._parts_of(program)])
        self._ends.append(len(self._found))

    @functools.cached_property
    def matrix(self) -> scipy.sparse.csr_array:
        """A row for each program. Ask for it only once they are all added."""
        shape, ones = (len(self._ends) - 1, len(self.columns)), np.ones(len(self._found))
        matrix = scipy.sparse.csr_array((ones, self._found, self._ends), shape, copy=True)
        matrix.sum_duplicates()
        return matrix

    def totals(self, rows: Rows) -> Float[np.ndarray, " parts"]:
        return self.matrix[rows].sum(axis=0)

    def divergence(self, train: Rows, test: Rows) -> float | None:
        ours, theirs = (
            Counter[Hashable](dict(enumerate(self.totals(r).tolist()))) for r in (train, test)
        )
        return compounds.divergence(+ours, +theirs, self.alpha)


def part_counts() -> dict[str, PartCounts]:
    return {
        "atoms": PartCounts(compounds.atoms, compounds.ATOM_ALPHA),
        "compounds": PartCounts(compounds.compounds, compounds.COMPOUND_ALPHA),
    }


class _Sides:
    """The parts that training and the test have so far."""

    def __init__(self, parts: PartCounts) -> None:
        self._counts, counts = parts, parts.matrix
        self._exponents = parts.alpha, 1 - parts.alpha
        self._totals = np.zeros((2, counts.shape[1]))
        self._sizes = counts.sum(axis=1).astype(int)
        # Programs that have a part equally often gain the same by it, which is worked out once.
        width = max(counts.shape[1], 1)
        pairs, kinds = np.unique(counts.data * width + counts.indices, return_inverse=True)
        self._times, self._parts = np.divmod(pairs.astype(int), width)
        self._has = scipy.sparse.csr_array(
            (np.ones(counts.nnz), kinds.astype(np.int32), counts.indptr),
            (counts.shape[0], len(pairs)),
        )

    def place(self, rows: Rows, side: int) -> None:
        self._totals[side] += self._counts.totals(rows)

    def if_added(self, side: int) -> Float[np.ndarray, " programs"]:
        """The divergence if each program joined that side."""
        own, other, power = self._totals[side], self._totals[1 - side], self._exponents[side]
        weights, before = (other / max(other.sum(), 1)) ** (1 - power), own[self._parts]
        gains = ((before + self._times) ** power - before**power) * weights[self._parts]
        scales = np.maximum(own.sum() + np.arange(self._sizes.max() + 1), 1) ** power
        return 1 - ((own**power * weights).sum() + self._has @ gains) / scales[self._sizes]


def divergent_sides(
    parts: Mapping[str, PartCounts],
    groups: Int[np.ndarray, " programs"],
    used: int,
    ratio: int = 1,
    first: int = 0,
) -> list[list[int]]:
    """The programs for training and those for testing, each in the order chosen.

    Training begins with the program `first`, and is to be `ratio` times the size of the test. The
    side that is behind takes the programs that help most, until `used` are placed. Programs with
    one number in `groups` stay together.
    """
    atoms, chains = _Sides(parts["atoms"]), _Sides(parts["compounds"])
    sides: list[list[int]] = [[], []]
    is_placed, side, best = np.zeros(len(groups), bool), _TRAIN, np.array([first])
    while True:
        rows = np.flatnonzero(np.isin(groups, groups[best], kind="table"))
        atoms.place(rows, side)
        chains.place(rows, side)
        sides[side] += rows.tolist()
        is_placed[rows] = True
        if (wanted := used - sum(map(len, sides))) <= 0:
            return sides
        side = _TEST if len(sides[_TRAIN]) > ratio * len(sides[_TEST]) else _TRAIN
        scores = chains.if_added(side) - _ATOM_WEIGHT * atoms.if_added(side)
        scores[is_placed] = -np.inf
        count = min(math.ceil(used / _TURNS), len(sides[_TRAIN]), wanted)
        best = _highest(scores.round(8), count)  # the same on any machine


def merit(parts: Mapping[str, PartCounts], sides: Sequence[Rows]) -> float:
    """What `divergent_sides` tries to raise."""
    atoms, chains = (parts[name].divergence(*sides) or 0 for name in ("atoms", "compounds"))
    return round(chains - _ATOM_WEIGHT * atoms, 8)


def _highest(scores: Float[np.ndarray, " programs"], count: int) -> Int[np.ndarray, " count"]:
    """Of equal scores, the earlier."""
    candidates = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return candidates[np.argsort(-scores[candidates], kind="stable")[:count]]


@functools.lru_cache(maxsize=2)
def divide(templates: tuple[Template, ...], seed: int) -> tuple[list[Template], list[Template]]:
    """The templates for training, and those for testing."""
    by_outline = {outline(template, described=False): template for template in templates}
    if not 2 <= len(by_outline) <= MAX_TEMPLATES:
        raise InputError(
            f"data.divergent divides from 2 to {MAX_TEMPLATES} templates that differ in structure, "
            f"and there are {len(by_outline)}"
        )
    programs, parts = random.Random(seed).sample(list(by_outline), len(by_outline)), part_counts()
    for counts in parts.values():
        for program in programs:
            counts.add(program)
    sides = divergent_sides(parts, np.arange(len(programs)), max(2, round(_USED * len(programs))))
    apart = parts["compounds"].divergence(*sides)
    if apart is not None and apart < LEAST_DIVERGENCE:
        raise InputError("data.divergent: these templates' compounds cannot be kept apart")
    train, test = ([by_outline[programs[place]] for place in side] for side in sides)
    return train, test
