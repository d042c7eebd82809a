"""What the changes that people ask for compute. Each takes the scene's state and gives the next."""

from jaxvqa.symbolic.errors import InapplicableProgram
from jaxvqa.symbolic.operators.sets import Selection, mask_of
from jaxvqa.symbolic.scenes import Scene


def remove_sparing(_: Scene, state: Selection, spared: Selection, named: Selection) -> Selection:
    return state.without(named.intersection(spared.others()))


def remove_all_but(scene: Scene, state: Selection, named: Selection, number: str) -> Selection:
    if (count := named.count()) < int(number):
        raise InapplicableProgram(f"cannot leave {number} of {count} such objects")
    return state.minus(count - int(number), named, scene)


def subtract_half(scene: Scene, state: Selection, named: Selection) -> Selection:
    return state.minus(quotient(named.count(), 2), named, scene)


def add_for_each(scene: Scene, state: Selection, like: Selection, each: Selection) -> Selection:
    return state.plus(each.count(), like, scene)


def put_back(scene: Scene, state: Selection, like: Selection) -> Selection:
    if like.kinds is None:
        raise InapplicableProgram("objects to put back must be described by attributes")
    fitting = (i for i, kind in enumerate(scene.kinds) if scene.space.of([kind]) <= like.kinds)
    return Selection.everything(state.among(state.members).members | mask_of(fitting))


def turn_into(_: Scene, state: Selection, named: Selection, like: Selection) -> Selection:
    """The executor repaints the objects, which must be annotated ones."""
    if not values_of(like):
        raise InapplicableProgram("what they become must be described by compatible attributes")
    named.definite()
    return state


def values_of(like: Selection) -> list[str]:
    """The values that a description gives to all its objects. A category is no value."""
    if not (like.kinds and (terms := like.kinds.shared())):
        return []
    world = like.kinds.space.world
    return terms if all(t in world.value_terms[world.attribute_of[t]] for t in terms) else []


def quotient(dividend: int, divisor: int) -> int:
    if not divisor or dividend % divisor:
        raise InapplicableProgram(f"{dividend} divided by {divisor} is not a whole number")
    return dividend // divisor
