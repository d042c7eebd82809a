"""The vocabulary of CLEVR's world, declared once."""

import itertools

# In the order in which English says them: "large red metal cube".
ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "size": ("small", "large"),
    "color": ("gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"),
    "material": ("rubber", "metal"),
    "shape": ("cube", "sphere", "cylinder"),
}
ATTRIBUTE_OF = {value: name for name, values in ATTRIBUTES.items() for value in values}
RELATIONS = ("left", "right", "front", "behind")

# A kind is one value of each attribute. A set of kinds is a bit mask over this list.
Kind = tuple[str, ...]
KINDS: tuple[Kind, ...] = tuple(itertools.product(*ATTRIBUTES.values()))
KIND_MASK = {kind: 1 << index for index, kind in enumerate(KINDS)}
ALL_KINDS = (1 << len(KINDS)) - 1
KINDS_WITH = {
    value: sum(mask for kind, mask in KIND_MASK.items() if value in kind)
    for value in ATTRIBUTE_OF
}
