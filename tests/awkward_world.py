"""A world with all that can go wrong in one: values that two attributes share, that have several
words, and that are spelt like an operator, a relation, a number or one of CLEVR's synonyms.
"""

from jaxvqa import World

DECLARED = {
    "attributes": {
        "size": ["tiny", "medium", "huge"],
        "color": ["orange", "gold", "dark red", "left"],
        "metal": ["gold", "two"],
        "object": ["orange", "top", "traffic light", "ball", "block", "cube", "count", "hay_bale"],
    },
    "relations": ["left", "above", "below", "next to"],
    "synonyms": {"cube": ["box"], "left": ["left of"], "above": ["on top of"]},
    "categories": {"toy": ["top", "ball", "block"]},
}
WORLD = World(**DECLARED, name="awkward")
LARGE = {
    "attributes": {name: [f"{name}{n}x" for n in range(50)] for name in "abcdefgh"},
    "relations": ["left", "holding"],
}
