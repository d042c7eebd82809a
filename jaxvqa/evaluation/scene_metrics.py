"""How well detected scenes agree with annotated ones."""

import collections
import itertools
import math
from collections.abc import Iterable
from typing import Any

from jaxvqa.evaluation.intervals import Accuracy
from jaxvqa.symbolic.scenes import Scene, SceneObject

# Along the floor. Camera jitter alone, which an image hardly reveals, can cost half of this.
MATCH_DISTANCE = 1.0
MATCH_SHARE = 0.1  # of the picture's longer side, in a world with no floor


def _distance(first: SceneObject, second: SceneObject, reach: float) -> float:
    """Along the floor where both have a place on it, and else in the picture, in `reach`es."""
    if first.position and second.position:
        return math.dist(first.position[:2], second.position[:2])
    return (
        math.dist(first.centre, second.centre) / reach
        if first.centre and second.centre
        else math.inf
    )


def _reach(detected: Scene) -> float:
    left, top, right, bottom = detected.frame or (0, 0, 1, 1)
    return MATCH_SHARE * max(right - left, bottom - top)


def match_objects(truth: Scene, detected: Scene) -> dict[int, int]:
    """Pairs annotated with detected objects by position alone, nearest first."""
    both = itertools.product(enumerate(truth.objects), enumerate(detected.objects))
    distances = sorted((_distance(a, b, _reach(detected)), i, j) for (i, a), (j, b) in both)
    pairs: dict[int, int] = {}
    for distance, i, j in distances:
        if distance <= MATCH_DISTANCE and i not in pairs and j not in pairs.values():
            pairs[i] = j
    return pairs


def scene_metrics(truths: Iterable[Scene], detections: Iterable[Scene]) -> dict[str, Any]:
    """A scene is right if each object is found in its place with all four attributes, and no other.

    Precision and recall are of such objects. Attributes, relations and the distance are measured
    on the objects that could be paired.
    """
    total: dict[str, float] = collections.defaultdict(int)
    attributes: Iterable[str] = ()
    for truth, detected in zip(truths, detections, strict=True):
        attributes = truth.world.attributes
        for name, value in _tally(truth, detected).items():
            total[name] += value

    def ratio(part: str, whole: str) -> float:
        return total[part] / total[whole] if total[whole] else 0.0

    return {
        "count": total["scenes"],
        "scene_accuracy": ratio("right_scenes", "scenes"),
        "scene_interval": list(Accuracy(int(total["right_scenes"]), int(total["scenes"])).interval),
        "count_accuracy": ratio("right_counts", "scenes"),
        "objects": total["annotated"],
        "precision": ratio("right_objects", "detected"),
        "recall": ratio("right_objects", "annotated"),
        **{
            f"{attribute}_accuracy": ratio(f"{attribute} right", "paired")
            for attribute in attributes
        },
        "relation_accuracy": ratio("right_relations", "relations"),
        "mean_distance": ratio("distance", "paired"),
    }


def _tally(truth: Scene, detected: Scene) -> dict[str, float]:
    pairs = match_objects(truth, detected)
    paired = [(truth.objects[i], detected.objects[j]) for i, j in pairs.items()]
    right = sum(truth.kinds[i] == detected.kinds[j] for i, j in pairs.items())
    stated, seen = truth.relationships, detected.relationships
    agreements = [
        (k in stated[relation][i]) == (pairs[k] in seen[relation][pairs[i]])
        for relation in truth.world.relations
        for i, k in itertools.permutations(pairs, 2)
        if stated and seen and relation in stated and relation in seen
    ]
    return {
        "scenes": 1,
        "right_scenes": right == len(truth.objects) == len(detected.objects),
        "right_counts": len(truth.objects) == len(detected.objects),
        "annotated": len(truth.objects),
        "detected": len(detected.objects),
        "paired": len(paired),
        "right_objects": right,
        **{
            f"{name} right": sum(a[name] == b[name] for a, b in paired)
            for name in truth.world.attributes
        },
        "relations": len(agreements),
        "right_relations": sum(agreements),
        "distance": sum(
            math.dist(a.position, b.position)
            if a.position and b.position
            else _distance(a, b, _reach(detected))
            for a, b in paired
        ),
    }
