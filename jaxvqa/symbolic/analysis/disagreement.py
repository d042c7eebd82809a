"""Whether two programs mean different things, which is found by running both on probe scenes."""

import functools
import itertools
import math
import random
from collections.abc import Iterator, Sequence

from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.executor import try_execute
from jaxvqa.symbolic.imagining import imagined
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.programs import Tokens, terms_of, to_nodes
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import Kind, World

_CROWDED, _SMALL = 4, 60
_CROWD = 200  # objects, and so the most kinds of which a scene can hold every one
_REMOVING = {"scene", "subtraction_set", "count"}
Palette = tuple[tuple[str, ...], ...]  # for each attribute, the terms that objects may have


def programs_disagree(first: Tokens, second: Tokens, world: World = CLEVR) -> bool:
    """Whether some probe scene gets an answer from both programs, and not the same one.

    An open world has no probe scenes.
    """
    if first == second or world.is_open:
        return False
    try:
        nodes = (*to_nodes(first, world), *to_nodes(second, world))
    except ProgramError:
        return False
    named = {term for node in nodes for term in terms_of(node, world)}
    names = {
        node.operator for node in nodes if not terms_of(node, world) or node.operator == "remove"
    }
    # The crowded scenes are for removals, and everyday operators compare every pair of objects.
    start = _CROWDED if any(operators_of(world)[name].everyday for name in names) else 0
    scenes = _probe_scenes(_palette(named, world), world)
    for scene in itertools.islice(scenes, start, _CROWDED if names <= _REMOVING else None):
        one = try_execute(first, scene)
        if one is not None and try_execute(second, scene) not in (one, None):
            return True
    return False


def _palette(named: set[str], world: World) -> Palette:
    """All of a small world. Of a large one, the values that are named, and two more of each."""
    palette = tuple(world.value_terms.values())
    if math.prod(map(len, palette)) <= _CROWD:
        return palette
    return tuple(
        (
            *(term for term in terms if not named.isdisjoint(world.implied[term])),
            *itertools.islice((term for term in terms if named.isdisjoint(world.implied[term])), 2),
        )
        for terms in palette
    )


def _probe_scenes(palette: Palette, world: World) -> Iterator[Scene]:
    """Scenes with every kind of object tell any two removals apart; small ones suit `unique`."""
    return (_probe_scene(palette, world, index) for index in range(_CROWDED + _SMALL))


@functools.lru_cache(maxsize=256)
def _probe_scene(palette: Palette, world: World, index: int) -> Scene:
    rng, is_crowded = random.Random(index), index < _CROWDED
    count = _CROWD if is_crowded else rng.randint(3, 10)
    kinds: Sequence[Kind] = list(zip(*(rng.choices(t, k=count) for t in palette), strict=True))
    if is_crowded and math.prod(map(len, palette)) <= _CROWD:
        kinds = [*itertools.product(*palette), *kinds]
    positions = [(rng.uniform(-3, 3), rng.uniform(-3, 3), 0.0) for _ in kinds]
    return imagined(world, kinds, positions, rng)
