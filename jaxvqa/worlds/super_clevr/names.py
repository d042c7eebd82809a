"""Super-CLEVR's vehicles and their parts, by the names that its files have."""

VEHICLES = {
    "car": ("suv", "wagon", "minivan", "sedan", "truck", "addi"),
    "bus": ("articulated", "regular", "double", "school"),
    "motorbike": ("chopper", "dirtbike", "scooter", "cruiser"),
    "aeroplane": ("jet", "fighter", "biplane", "airliner"),
    "bicycle": ("road", "utility", "mountain", "tandem"),
}
SAID_AS = {"addi": "regular car"}
SAID_AS |= {shape: f"{shape} bus" for shape in VEHICLES["bus"]}
SAID_AS |= {shape: f"{shape} bike" for shape in VEHICLES["bicycle"]}

_SIDES, _ENDS, _WHOLE = ("left", "right"), ("front", "back"), ("",)
_CORNERS = tuple(f"{end} {side}" for end in _ENDS for side in _SIDES)
_ON_ROADS = {"wheel": _CORNERS, "door": _CORNERS, "bumper": _ENDS, "license plate": _ENDS}
_ON_ROADS |= dict.fromkeys(("mirror", "head light", "tail light"), _SIDES)
_ON_ROADS |= dict.fromkeys(("roof", "trunk"), _WHOLE)
_RIDDEN = {"wheel": _ENDS, "fender": _ENDS, "handle": _SIDES, "fork": _WHOLE, "drive chain": _WHOLE}
# For each category: the sorts of part that its vehicles may have, and where.
PARTS: dict[str, dict[str, tuple[str, ...]]] = {
    "car": _ON_ROADS | {"hood": _WHOLE},
    "bus": _ON_ROADS | {"door": (*_CORNERS, "mid left", "mid right")},
    "motorbike": _RIDDEN
    | dict.fromkeys(("mirror", "exhaust", "footrest"), _SIDES)
    | dict.fromkeys(("headlight", "taillight"), (*_SIDES, "center"))
    | dict.fromkeys(("engine", "gas tank", "license plate", "panel", "seat", "windscreen"), _WHOLE)
    | {"cover": _ENDS},
    "aeroplane": dict.fromkeys(("wing", "tailplane", "engine", "door"), _SIDES)
    | {"wheel": ("front", "back left", "back right"), "fin": _WHOLE, "propeller": _WHOLE},
    "bicycle": _RIDDEN
    | dict.fromkeys(("pedal", "crank arm"), _SIDES)
    | dict.fromkeys(("brake system", "carrier", "rearlight", "saddle", "side stand"), _WHOLE),
}

# "front left wheel" is of the sort "wheel". Files spell it front_left_wheel or wheel_front_left.
SORT_OF = {
    f"{place} {sort}".strip(): sort
    for sorts in PARTS.values()
    for sort, places in sorts.items()
    for place in places
}
SPELLINGS = {
    name: [f"{sort} {name.removesuffix(sort)}{mark}".strip() for mark in ("", "s")]
    for name, sort in SORT_OF.items()
    if name != sort
}
NAME_OF = {form: name for name in SORT_OF for form in (name, *SPELLINGS.get(name, ()))}
