"""What is built in about descriptions in an open world, where types cannot tell words apart."""

from jaxvqa.symbolic.trees import Parse, Tree
from jaxvqa.symbolic.world import World

_ILL_FORMED, _A_WORD_APART = 20.0, 0.3  # in nats


def description_cost(parse: Parse, world: World) -> float:
    """A description has one noun at most, an object needs one, and adjectives stay near theirs.

    The chart gives "the red cup on the table" the same score whichever noun is the red one.
    """
    trees = [tree for clause in parse.clauses for _, tree in clause.walk()]
    inner = {tree.arguments[0] for tree in trees if _is_filter(tree)}
    referred_to = {tree.arguments[0] for tree in trees if tree.token == "unique"}
    cost = 0.0 if trees else _ILL_FORMED
    for top in (tree for tree in trees if tree not in inner):
        nouns, adjectives, source = list[int](), list[int](), top
        while _is_filter(source):
            is_noun = source.token.startswith(f"filter_{world.noun}[")
            (nouns if is_noun else adjectives).append(source.anchor or 0)
            (source,) = source.arguments
        if len(nouns) > 1 or (not nouns and top in referred_to and source.token == "scene"):
            cost += _ILL_FORMED
        elif nouns:
            cost += _A_WORD_APART * sum(abs(at - nouns[0]) - 1 for at in adjectives)
    return cost


def _is_filter(tree: Tree) -> bool:
    return tree.token.startswith("filter_")
