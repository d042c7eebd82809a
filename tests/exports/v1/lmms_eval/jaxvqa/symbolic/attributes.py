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
# How questions say each value. The generator and the audit use this; no learned model does.
SYNONYMS: dict[str, tuple[str, ...]] = {
    "thing": ("thing", "object"),
    "small": ("small", "tiny"),
    "large": ("large", "big"),
    "rubber": ("rubber", "matte"),
    "metal": ("metal", "metallic", "shiny"),
    "cube": ("cube", "block"),
    "sphere": ("sphere", "ball"),
    "left": ("left of", "to the left of", "on the left side of"),
    "right": ("right of", "to the right of", "on the right side of"),
    "front": ("in front of",),
}

# A kind is one value of each attribute. A set of kinds is a bit mask over this list.
Kind = tuple[str, ...]
KINDS: tuple[Kind, ...] = tuple(itertools.product(*ATTRIBUTES.values()))
KIND_MASK = {kind: 1 << index for index, kind in enumerate(KINDS)}
ALL_KINDS = (1 << len(KINDS)) - 1
KINDS_WITH = {
    value: sum(mask for kind, mask in KIND_MASK.items() if value in kind) for value in ATTRIBUTE_OF
}
