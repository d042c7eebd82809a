"""A second interpreter, sharing no code with the executor: plain lists, in one concrete world.

Where adding or subtracting leaves a fact open, `rng` settles it. A question with a single answer
gives that answer however the facts are settled.
"""

import operator

VALUES = {
    "size": ["small", "large"],
    "color": ["gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"],
    "material": ["rubber", "metal"],
    "shape": ["cube", "sphere", "cylinder"],
}
AXES = {"right": (0.6563113, 0.7544903), "behind": (-0.7544903, 0.6563113)}
AXES |= {"left": (-0.6563113, -0.7544903), "front": (0.7544903, -0.6563113)}
ARITHMETIC = {
    "addition": operator.add,
    "subtraction": operator.sub,
    "less_than": operator.lt,
    "greater_than": operator.gt,
}


class NoAnswer(Exception):
    pass


def answer(program, scene, rng, world=None):
    """`world` is the content of a world file."""
    attributes, categories = (
        (world or {}).get("attributes", VALUES),
        (world or {}).get("categories", {}),
    )
    records = [vars(o) | o.extra for o in scene.objects]
    things = [{a: record.get(a) for a in [*attributes, "position"]} for record in records]
    count = len(things)
    outputs = {}

    def value(place):
        if place not in outputs:
            node = program[place]
            outputs[place] = apply(node, *map(value, node.inputs))
        return outputs[place]

    def apply(node, a=None, b=None):
        name, given = node.operator, node.values[0] if node.values else None
        verb, _, attribute = name.partition("_")
        if name == "scene":
            return list(range(count))
        if verb == "filter":
            return [i for i in a if things[i][attribute] in categories.get(given, [given])]
        if verb in ("query", "same") and things[a][attribute] is None:
            raise NoAnswer
        if verb == "query":
            return things[a][attribute]
        if verb == "same":
            return [
                i for i in range(count) if i != a and things[i][attribute] == things[a][attribute]
            ]
        if verb == "equal":
            return a == b
        if name in ARITHMETIC:
            return ARITHMETIC[name](a, b)
        if name == "unique":
            if len(a) != 1:
                raise NoAnswer
            return a[0]
        if name == "relate" and given not in AXES:
            return list(scene.stated_relationships[given][a])
        if name == "relate":
            dx, dy = AXES[given]
            along = [t["position"][0] * dx + t["position"][1] * dy for t in things[:count]]
            return [i for i in range(count) if along[i] - along[a] > 0.2]
        if name == "remove":
            return [i for i in a if not all(v in things[i].values() for v in node.values)]
        if name == "add_objects":
            return a + [add(node) for _ in range(int(given))]
        if name == "subtract_objects":
            if len(b) < int(given):
                raise NoAnswer
            return sorted(set(a) - set(rng.sample(b, int(given))))
        return {
            "count": lambda: len(a),
            "exist": lambda: bool(a),
            "choose": lambda: int(given),
            "union": lambda: sorted({*a, *b}),
            "intersect": lambda: [i for i in a if i in b],
            "subtraction_set": lambda: [i for i in a if i not in b],
        }[name]()

    def add(node):
        thing = {attribute: rng.choice(values) for attribute, values in attributes.items()}
        place = node.inputs[1]
        while place != node.inputs[0]:
            (given,) = program[place].values
            value = rng.choice(categories.get(given, [given]))
            thing[program[place].operator.removeprefix("filter_")] = value
            place = program[place].inputs[0]
        things.append(thing)
        return len(things) - 1

    result = value(len(program) - 1)
    return {True: "yes", False: "no"}[result] if isinstance(result, bool) else result
