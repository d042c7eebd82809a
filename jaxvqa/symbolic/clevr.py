"""CLEVR's world, which is the default, and what else is known of its values."""

from jaxvqa.symbolic.world import World

CLEVR = World(
    name="clevr",
    attributes={
        "size": ("small", "large"),
        "color": ("gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"),
        "material": ("rubber", "metal"),
        "shape": ("cube", "sphere", "cylinder"),
    },
    relations=("left", "right", "front", "behind"),
    said_as={"left": "left of", "right": "right of", "front": "in front of"},
    synonyms={
        "small": ("tiny",),
        "large": ("big",),
        "rubber": ("matte",),
        "metal": ("metallic", "shiny"),
        "cube": ("block",),
        "sphere": ("ball",),
        "left": ("to the left of", "on the left side of"),
        "right": ("to the right of", "on the right side of"),
    },
    # A near miss such as "gold" or "teal" is no spelling.
    spellings={
        "gray": ("grey",),
        "cube": ("cubic", "cubical"),
        "sphere": ("spherical",),
        "cylinder": ("cylindrical",),
    },
)
# An object's radius is also the height of its centre, and a cube's half side.
RADIUS: dict[str | None, float] = {"small": 0.35, "large": 0.7}
# The radius of a disc with the area of each shape's outline, over the object's own radius.
OUTLINE = {"sphere": 1.0, "cylinder": 1.25, "cube": 1.35}
# How diagrams draw an object: its colour, its figure, and whether it has a highlight.
PAINT = {"gray": "#777777", "red": "#cc2222", "blue": "#2a4bd7", "green": "#1d7f14"}
PAINT |= {"brown": "#814a19", "purple": "#8126c0", "cyan": "#29c4c4", "yellow": "#e6cf1a"}
FIGURE = {"cube": "square", "sphere": "disc", "cylinder": "drum"}
SHINY = "metal"
# People often call an object with these values by another colour's name. Brown metal looks golden.
MISNAMED = {("brown", "metal"): "yellow", ("cyan",): "blue"}

# What the shipped splits hold out: the paper's pair, one value that is never in a chain, and
# the pairs that CLEVR-CoGenT has only in its condition B.
PAPER_PAIR, ISOLATED = ("red", "cube"), "cyan"
COGENT_B = (
    *((color, "cube") for color in ("red", "green", "purple", "cyan")),
    *((color, "cylinder") for color in ("gray", "blue", "brown", "yellow")),
)


def looks_like_clevr(world: World) -> bool:
    """Whether its objects are CLEVR's, which alone can be rendered and perceived."""
    return world is CLEVR or list(world.attributes.items()) == list(CLEVR.attributes.items())
