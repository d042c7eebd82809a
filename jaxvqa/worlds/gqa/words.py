"""Words of GQA's world that are built in, as neither WordNet nor its answers explain them."""

import itertools

# A name that is not copied from the question, by the word that asks for it.
ASKED_BY = {"who": "person", "whom": "person", "where": "place"}
PRONOUNS = {"he": "man", "him": "man", "his": "man", "she": "woman", "her": "woman"}
ANYTHING = frozenset(("thing", "object", "item", "something", "anything", "one"))
POINTING = frozenset(("this", "that", "these", "those", "it", "they", "them"))
DISTINCT_PLURALS = frozenset(("glasses", "shorts", "sunglasses"))

# A scene has two objects that stand for all of it, and these are the words for them.
PLACE, WEATHER = "the place", "the weather"
WHOLE = {
    PLACE: ("place", "room", "scene", "location"),
    WEATHER: ("weather", "day"),
}
WEATHERS = ("clear", "cloudy", "cloudless", "overcast", "partly cloudy", "sunny", "rainy", "foggy")
# Scene graphs name no place, so it is told by the objects that suggest it.
ROOMS = {
    "bathroom": "toilet bathtub shower towel sink toothbrush soap",
    "kitchen": "stove oven refrigerator microwave dishwasher counter cabinet sink pot",
    "bedroom": "bed pillow nightstand headboard comforter dresser blanket",
    "living room": "couch sofa television fireplace armchair rug",
    "office": "desk computer monitor keyboard printer",
    "dining room": "chandelier placemat tablecloth",
}
PLACES = ROOMS | {
    "beach": "sand ocean surfboard wave",
    "ocean": "wave surfer surfboard",
    "field": "grass zebra cow sheep horse elephant player",
    "street": "car bus truck sidewalk road crosswalk",
    "park": "bench frisbee kite grass",
    "forest": "tree bear",
    "airport": "airplane runway terminal",
    "train station": "platform train",
    "harbor": "boat dock",
    "restaurant": "menu booth waiter",
    "skate park": "ramp skateboard",
    **dict.fromkeys(("zoo", "city", "sidewalk", "road", "plain", "pasture", "yard", "lake"), ""),
    **dict.fromkeys(("parking lot", "runway", "store", "market", "stadium", "garden"), ""),
}

# An attribute that follows from an object's box: its axis, and the end of it.
SIDES = {"left": (0, 0), "right": (0, 1), "top": (1, 0), "upper": (1, 0)}
SIDES |= {"bottom": (1, 1), "lower": (1, 1)}
MIDDLE = ("middle", "center", "centre")
POSITIONS = {"hposition": ("left", "right"), "vposition": ("top", "bottom")}
DOING = ("pose", "activity", "sport activity")  # types of attribute that one question asks for
OPPOSITES = {
    one: (other,)
    for pair in (
        *("open closed", "empty full", "wet dry", "on off", "new old", "high low", "bright dark"),
        *("bare leafy", "modern antique", "indoors outdoors", "straight curly", "cooked raw"),
    )
    for one, other in itertools.permutations(pair.split())
}
# What a question may ask two objects to have in common.
COMMON = ("color", "material", "shape")

# Where one object is to another, by each word that says so. The first that a phrase has decides.
PREPOSITIONS = {
    word: place
    for place, words in (
        ("left", "left"),
        ("right", "right"),
        ("front", "front before"),
        ("behind", "behind"),
        ("above", "above over"),
        ("below", "below under underneath beneath"),
        ("near", "near next beside alongside close side against across between along by"),
        ("around", "around"),
        ("on", "top atop on onto upon"),
        ("in", "in inside into within through"),
        ("at", "at"),
        ("of", "of"),
        ("with", "with"),
    )
    for word in words.split()
}
CONVERSES = {"left": "right", "front": "behind", "above": "below", "near": "near"}
CONVERSES |= {second: first for first, second in CONVERSES.items()}
SOMEWHERE = "at"  # the relation that "where" leaves unsaid
# The kinds of thing that a verb takes, for a photograph, in which all else that touches might do.
OBJECTS_OF = {
    "wear": ("clothing", "glasses", "footwear", "headdress", "glove"),
    "eat": ("food", "grass"),
    "ride": ("vehicle", "horse", "elephant", "surfboard", "skis"),
}
# And the kinds that a relation does not take, though their boxes lie just as its objects' do.
NEVER_OBJECTS_OF = dict.fromkeys(
    ("hold", "carry", "use", "swing", "throw", "catch", "pull", "read", "drink", "on", "in"),
    ("person", "clothing", "body part", "footwear"),
)

# For each comparative: the attribute that it is more of, the opposite, and what a box says of it.
COMPARATIVES = {
    "larger": ("large", "small", "area"),
    "bigger": ("large", "small", "area"),
    "smaller": ("small", "large", "-area"),
    "taller": ("tall", "short", "height"),
    "shorter": ("short", "tall", "-height"),
    "longer": ("long", "short", "width"),
    "higher": ("high", "low", "-top"),
    "lower": ("low", "high", "top"),
    "older": ("old", "young", "height"),
    "younger": ("young", "old", "-height"),
}
