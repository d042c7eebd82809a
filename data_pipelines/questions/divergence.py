"""Divides templates into two sets with like atoms and unlike compounds, as CFQ's splits are."""

import functools
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np
from jaxtyping import Float

from data_pipelines.questions.templates import Template, outline
from jaxvqa.errors import InputError
from jaxvqa.symbolic.analysis import compounds
from jaxvqa.symbolic.programs import Program

MAX_TEMPLATES = 2000
_USED = 0.3  # the share of the templates that is placed; the rest would bring the sides together
_ATOM_WEIGHT = 5  # what a gain in atom divergence costs, against one in compound divergence
_LEAST_DIVERGENCE = 0.1


@functools.lru_cache(maxsize=2)
def divide(templates: tuple[Template, ...], seed: int) -> tuple[list[Template], list[Template]]:
    """Those for training and those for testing. Each side in turn takes the one that helps most."""
    by_outline = {outline(template, described=False): template for template in templates}
    if not 2 <= len(by_outline) <= MAX_TEMPLATES:
        raise InputError(
            f"data.divergent divides from 2 to {MAX_TEMPLATES} templates that differ in structure, "
            f"and there are {len(by_outline)}"
        )
    programs = random.Random(seed).sample(list(by_outline), len(by_outline))
    atoms, chains = (_counts(programs, parts) for parts in (compounds.atoms, compounds.compounds))
    sides: tuple[list[int], list[int]] = ([0], [])
    for turn in range(1, max(2, round(_USED * len(programs)))):
        apart = _if_added(chains, sides, turn % 2, compounds.COMPOUND_ALPHA)
        scores = apart - _ATOM_WEIGHT * _if_added(atoms, sides, turn % 2, compounds.ATOM_ALPHA)
        scores[[*sides[0], *sides[1]]] = -np.inf
        sides[turn % 2].append(best := int(scores.round(8).argmax()))  # the same on any machine
    if apart[best] < _LEAST_DIVERGENCE:
        raise InputError("data.divergent: these templates' compounds cannot be kept apart")
    train, test = ([by_outline[programs[place]] for place in side] for side in sides)
    return train, test


def _counts(
    programs: Sequence[Program], parts: Callable[[Program], Iterable[Hashable]]
) -> Float[np.ndarray, "programs parts"]:
    counters = [Counter(parts(program)) for program in programs]
    columns = list(dict.fromkeys(key for counter in counters for key in counter))
    return np.array([[counter[key] for key in columns] for counter in counters], float)


def _if_added(
    counts: Float[np.ndarray, "programs parts"], sides: Sequence[list[int]], side: int, alpha: float
) -> Float[np.ndarray, " programs"]:
    """The divergence if each program joined that side."""
    train, test = (
        counts[each].sum(0) + (counts if at == side else 0) for at, each in enumerate(sides)
    )
    train, test = (x / np.maximum(x.sum(-1, keepdims=True), 1) for x in (train, test))
    return 1 - (train**alpha * test ** (1 - alpha)).sum(-1)
