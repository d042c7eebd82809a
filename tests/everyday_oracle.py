"""The second interpreter's everyday operators, with lists, and with places from the real camera.

The executor keeps a description open as filters arrive. Here all its parts are gathered first,
and then applied once: filters, then tests, then the order.
"""

import itertools
import math
import operator
from collections import Counter
from types import SimpleNamespace

import numpy as np

from jaxvqa.data import camera
from tests.oracle import VALUES, NoAnswer

ALL = ["size", "color", "material", "shape"]
NAMING = ["shape", "color", "material", "size"]
TESTS = ["hidden", "adjacent", "on_side", "paired", "odd", "commonest", "rarest", "occurring"]
PARTS = ["foreign", "extreme", "nth", "top", "by", "one_each", *TESTS]
LINKS = ["next_to", "nearest_to", "farthest_from", "hidden_by", "hiding", "matching", "differing"]
LINKS += ["larger_than", "smaller_than", "relate", *(f"same_{name}" for name in ALL)]
COMPARE = {"exactly": operator.eq, "at_least": operator.ge, "at_most": operator.le}
COMPARE |= {"more_than": operator.gt, "fewer_than": operator.lt, "mostly": operator.gt}
COMPARE |= {"half": operator.eq, "greater_among": operator.gt, "less_among": operator.lt}
COMPARE |= {"equal_among": operator.eq}


def need(condition):
    if not condition:
        raise NoAnswer


def seen(thing):
    radius = {"small": 0.35, "large": 0.7}[thing["size"]]
    x, y, _ = thing["position"]
    column, row, depth = camera.project(np.array([x, y, radius]))
    unit = camera.FOCAL_LENGTH / np.linalg.norm(camera.CAMERA)  # pixels, at the origin
    outline = radius * {"sphere": 1, "cylinder": 1.25, "cube": 1.35}[thing["shape"]]
    return SimpleNamespace(
        floor=np.array([0.6563113 * x + 0.7544903 * y, 0.6563113 * y - 0.7544903 * x]),
        image=np.array([column - 240, row - 160]) / unit,
        outline=outline * camera.FOCAL_LENGTH / depth / unit,
        radius=radius,
    )


class World:
    """The objects that are present, by their numbers."""

    def __init__(self, things):
        self.things, self.at = things, {i: seen(thing) for i, thing in things.items()}

    def value(self, i, respects):
        return tuple(self.things[i][name] for name in respects or ALL)

    def apart(self, i, j):
        return np.linalg.norm((self.at[i].floor - self.at[j].floor) * (1, 0.8))

    def gap(self, i, j):
        return self.apart(i, j) - self.at[i].radius - self.at[j].radius

    def covered(self, i, by):
        a, b = self.at[i], self.at[by]
        overlap = a.outline + b.outline - np.linalg.norm(a.image - b.image)
        return overlap / (2 * a.outline) if b.floor[1] < a.floor[1] else -100

    def reach(self, i, side):
        x, back = self.at[i].image[0], self.at[i].floor[1]
        return {"right": x, "left": -x, "behind": back, "front": -back}[side]

    def cost(self, i, way):
        if way in ("large", "small"):
            return (100 * self.at[i].radius + 3 * self.at[i].outline) * (-1) ** (way == "large")
        if way == "alone":
            return -min((self.gap(i, j) for j in self.things if j != i), default=math.inf)
        if way == "middle":
            return np.linalg.norm(
                self.at[i].image - np.mean([a.image for a in self.at.values()], 0)
            )
        return -self.reach(i, way)

    def related(self, name, given, i, j, respects):
        """Whether i is so related to j, and how far it is from the plainest such case."""
        across, deep = self.at[i].floor - self.at[j].floor
        if name == "relate":
            along = {"right": across, "left": -across, "behind": deep, "front": -deep}[given]
            aside = abs(self.at[i].image[0] - self.at[j].image[0])
            sideways = given in ("left", "right")
            return along > 0.2, aside + 1.5 * abs(deep) if sideways else abs(deep) + 2.5 * aside
        if name in ("hidden_by", "hiding"):
            share = self.covered(i, j) if name == "hidden_by" else self.covered(j, i)
            return share > 0.15, -share
        if name in ("next_to", "nearest_to", "farthest_from"):
            gap = self.gap(i, j)
            return name != "next_to" or gap < 1.2, -gap if name == "farthest_from" else gap
        if name.endswith("_than"):
            lead = self.at[i].radius - self.at[j].radius
            return (lead > 0 if name == "larger_than" else lead < 0), None
        respects = [name[5:]] if name.startswith("same_") else respects
        pairs = zip(self.value(i, respects), self.value(j, respects), strict=True)
        return all((a == b) != (name == "differing") for a, b in pairs), None

    def passes(self, name, given, i, pool, respects):
        if name == "hidden":
            return any(self.covered(i, j) > 0.15 for j in self.things if j != i)
        if name == "adjacent":
            return any(self.gap(i, j) < 1.2 for j in pool if j != i)
        if name == "on_side":
            return self.reach(i, given) > 0
        if name == "odd" and not respects:
            tallies = {a: Counter(self.things[j][a] for j in pool) for a in NAMING}
            singles = {a: list(tally.values()).count(1) for a, tally in tallies.items()}
            ways = [a for a in NAMING if singles[a]]
            if not ways:
                return False
            respects = [min(ways, key=lambda a: (singles[a], len(tallies[a])))]
        tally = Counter(self.value(j, respects) for j in pool)
        if name == "one_each":
            return i == min(j for j in pool if self.value(j, respects) == self.value(i, respects))
        size = tally[self.value(i, respects)]
        wanted = {"odd": 1, "commonest": max(tally.values()), "rarest": min(tally.values())}
        return size > 1 if name == "paired" else size == int(wanted.get(name, given))

    def commonest(self, objects, attribute):
        need(objects)
        return Counter(self.things[i][attribute] for i in objects).most_common(1)[0][0]


def answer(program, scene):
    """For programs whose changes add nothing, and in which `pick` takes no intersection."""
    start = {i: {a: getattr(o, a) for a in [*ALL, "position"]} for i, o in enumerate(scene.objects)}

    def world_at(place):
        node = program[place]
        if not node.inputs:
            return World(start)
        before = world_at(node.inputs[0])
        if node.operator not in ("subtraction_set", "keep", "paint"):
            return before
        named, things = objects(node.inputs[1]), before.things
        if node.operator == "paint":
            (attribute,) = (a for a in ALL if node.values[0] in VALUES[a])
            painted = {i: things[i] | {attribute: node.values[0]} for i in named}
            return World(things | painted)
        return World({i: t for i, t in things.items() if (i in named) == (node.operator == "keep")})

    def parts_of(place):
        parts = []
        while (node := program[place]).operator in PARTS or node.operator.startswith("filter_"):
            parts.append((node.operator, node.values[0] if node.values else None))
            place = node.inputs[0]
        return parts, place

    def described(place):
        """The members, best first; what stands in if there are none; and whether order counts."""
        parts, base = parts_of(place)
        node, world = program[base], world_at(base)
        respects = [given for name, given in parts if name == "by"]
        fits, hints = set(world.things), []
        if node.operator in LINKS:
            own, quantifier = referents(node.inputs[0]), program[node.inputs[0]].operator
            given = node.values[0] if node.values else None
            found = {
                i: [world.related(node.operator, given, i, j, respects) for j in own if j != i]
                for i in world.things
                if quantifier == "some" or i not in own
            }
            by_likeness = node.operator.startswith(("same_", "matching", "differing"))
            enough = any if quantifier == "some" or by_likeness else all
            fits = {i for i, each in found.items() if each and enough(ok for ok, _ in each)}
            pool = {i for i, each in found.items() if any(ok for ok, _ in each)}
            if node.operator in LINKS[:5]:
                pool = fits | set(world.things) - set(own)
            elif node.operator in LINKS[5:7]:
                pool = set(found)
            elif node.operator != "relate":
                pool = fits
            if node.operator in (*LINKS[:5], "relate"):
                mix = min if quantifier == "some" else np.mean
                hints.append(lambda i: mix([cost for _, cost in found[i]] or [math.inf]))
        elif node.operator == "between":
            need(len(ends := objects(node.inputs[0])) > 1)
            pool = set(world.things) - set(ends)
            ways = list(itertools.combinations(ends, 2))
            hints.append(
                lambda i: min(
                    (world.apart(a, i) + world.apart(i, b)) / world.apart(a, b) for a, b in ways
                )
            )
            fits = {i for i in pool if hints[0](i) < 1.15}
        else:
            pool = set(plain_set(base))
        for name, given in parts:
            if name.startswith("filter_") or name == "foreign":
                pool = {
                    i for i in pool if (given in world.things[i].values()) != (name == "filter_not")
                }
            if name == "on_side":
                hints.append(lambda i, side=given: -world.reach(i, side))
        members = [
            i
            for i in sorted(pool & fits)
            if all(
                world.passes(*p, i, pool, respects) for p in parts if p[0] in [*TESTS, "one_each"]
            )
        ]
        costs = [lambda i, way=way: world.cost(i, way) for name, way in parts if name == "extreme"]
        costs += hints[:1] if node.operator in ("nearest_to", "farthest_from") else []

        def key(i):
            return sum(cost(i) for cost in costs), sum(hint(i) for hint in hints)

        members.sort(key=key)
        if ranks := [(name, int(given)) for name, given in parts if name in ("nth", "top")]:
            name, number = ranks[0]
            members = members[number - 1 if name == "nth" else 0 : number]
        elif costs:
            members = members[:1]
        return members, sorted(sorted(pool), key=key), bool(costs or hints)

    def plain_set(place):
        node, world = program[place], world_at(place)
        if node.operator in ("union", "intersect"):
            a, b = (set(objects(source)) for source in node.inputs)
            return a | b if node.operator == "union" else a & b
        if node.operator == "others":
            return set(world.things) - set(objects(node.inputs[0]))
        return world.things

    def objects(place):
        return sorted(described(place)[0])

    def referents(place):
        name, (source,) = program[place].operator, program[place].inputs
        members, near, ordered = described(source)
        if name == "pick":
            need(members or (ordered and near))
            if ordered:
                return (members or near)[:1]
            things = world_at(source).things
            likeness = lambda i: sum(things[i][a] == things[j][a] for a in ALL for j in members)  # noqa: E731
            return [max(members, key=likeness)]
        need(name == "some" or (members and (name == "every" or len(members) == 1)))
        return sorted(members)

    def said(place):
        return [given for name, given in parts_of(place)[0] if name.startswith("filter_")]

    def judged(place):
        node, world = program[place], world_at(place)
        name, inputs = node.operator, node.inputs
        if name in ("both", "difference"):
            a, b = map(judged, inputs)
            return a and b if name == "both" else abs(a - b)
        if name.startswith("query_"):
            return world.commonest(referents(inputs[0]), name[6:])
        if name in ("belongs", "only"):
            own, among = referents(inputs[0]), objects(inputs[1])
            enough = any if program[inputs[0]].operator == "some" else all
            return own == among if name == "only" else enough(i in among for i in own)
        if name == "which_of":
            (attribute,) = (a for a in ALL if said(inputs[1])[0] in VALUES[a])
            return world.commonest(referents(inputs[0]), attribute)
        if name == "count" and program[base := parts_of(inputs[0])[1]].operator == "removed":
            gone = [thing for i, thing in start.items() if i not in world_at(base).things]
            return sum(all(v in thing.values() for v in said(inputs[0])) for thing in gone)
        need(name != "no_question")
        first, *rest = map(objects, inputs)
        if name.endswith(("_among", "_of")):
            a, b = (
                len(set(each) & set(rest[-1] if rest[1:] else each)) for each in (first, rest[0])
            )
            if name in COMPARE:
                return COMPARE[name](a, b)
            winner = inputs[(a < b) != (name == "fewer_of")]
            return "neither" if a == b else said(winner)[0]
        if name in ("mostly", "half"):
            return COMPARE[name](len(set(first) & set(rest[0])), len(first) / 2)
        if name in COMPARE:
            return COMPARE[name](len(first), int(node.values[0]))
        respects = [a for a in NAMING if ("by", a) in parts_of(inputs[0])[0]]
        tally = Counter(world.value(i, respects) for i in first)
        if name == "name":
            return world.commonest(first, respects[0])
        if name == "missing":
            need(absent := [v for v in VALUES[respects[0]] if (v,) not in tally])
            return absent[0]
        need(name not in ("alike", "unlike") or len(first) > 1)
        return {
            "count": len(first),
            "exist": bool(first),
            "even_count": len(first) % 2 == 0,
            "odd_count": len(first) % 2 == 1,
            "distinct": len(tally),
            "pairs": sum(n // 2 for n in tally.values()),
            "alike": len(tally) == 1,
            "unlike": len(tally) == len(first),
        }[name]

    try:
        result = judged(len(program) - 1)
    except NoAnswer:
        return None
    return ("yes" if result else "no") if isinstance(result, bool | np.bool_) else result
