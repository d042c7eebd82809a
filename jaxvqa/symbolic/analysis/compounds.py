"""A program's atoms and compounds, and how far two sets of programs diverge in them.

The measure is that of Keysers et al. (2020), without their weighting of nested compounds.
"""

from collections import Counter
from collections.abc import Hashable, Iterator

from jaxvqa.symbolic.programs import Program

ATOM_ALPHA, COMPOUND_ALPHA = 0.5, 0.1
_GLUE = ("scene", "unique")  # no word says them


def atoms(program: Program) -> list[str]:
    return [node.token for node in program if node.operator not in _GLUE]


def compounds(program: Program) -> Iterator[tuple[str, ...]]:
    """Each description of several values, and each chain of two or three operators.

    A chain runs through descriptions, and leaves out values: ("count", "relate", "same_color").
    """
    described: dict[int, tuple[str, ...]] = {}
    tops: dict[int, list[tuple[str, ...]]] = {}  # the chains of one or two that end at each node
    for position, node in enumerate(program):
        below = [chain for source in node.inputs for chain in tops.get(source, ())]
        if node.operator.startswith("filter_") and node.inputs:
            described[position] = (*described.pop(node.inputs[0], ()), *node.values)
            tops[position] = below
        elif node.operator in _GLUE:
            tops[position] = below
        else:
            # A hop reaches the one before it both directly and through its description.
            chains = [(node.operator, *chain) for chain in dict.fromkeys(below)]
            yield from chains
            tops[position] = [(node.operator,), *(chain for chain in chains if len(chain) == 2)]
    yield from (tuple(sorted(values)) for values in described.values() if len(values) > 1)


def divergence(train: Counter[Hashable], test: Counter[Hashable], alpha: float) -> float | None:
    """One minus the Chernoff coefficient: 0 for equal frequencies, and 1 for nothing in common.

    With a small `alpha`, it matters more whether training has a thing than how often.
    """
    if not (train and test):
        return None
    shared = sum(train[key] ** alpha * count ** (1 - alpha) for key, count in test.items())
    return max(0.0, 1 - shared / (train.total() ** alpha * test.total() ** (1 - alpha)))
