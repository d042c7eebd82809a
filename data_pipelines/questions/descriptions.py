"""The ways to describe an object by some of its attributes."""

import functools
import itertools
from collections import Counter

from jaxvqa.symbolic.operators.sets import indices
from jaxvqa.symbolic.world import Kind, World

Description = tuple[str, ...]  # a term, or "", for each of some attributes


@functools.lru_cache(maxsize=256)
def counted(
    kinds: tuple[Kind, ...],
    objects: int,
    columns: tuple[int, ...],
    named: bool,
    world: World | None,
) -> Counter[Description]:
    """How many of some objects each description fits. Attempts on one scene keep asking."""
    each = [descriptions_of(kinds[index], columns, named, world) for index in indices(objects)]
    return Counter(itertools.chain.from_iterable(each))


@functools.lru_cache(maxsize=2048)
def descriptions_of(
    kind: Kind, columns: tuple[int, ...], named: bool, world: World | None
) -> list[Description]:
    """Every way to describe a kind by some of these attributes, the fullest first.

    The `world` is needed only for its categories.
    """
    terms = [kind[column] for column in columns]
    options = [((*world.implied[t], "") if world else (t, "")) if t else ("",) for t in terms]
    descriptions = list(itertools.product(*options))
    return descriptions[:-1] if named else descriptions
