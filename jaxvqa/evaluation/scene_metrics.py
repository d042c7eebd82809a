"""How well detected scenes agree with annotated ones."""

import collections
import itertools
import math
from collections.abc import Iterable
from typing import Any

from jaxvqa.evaluation.intervals import Accuracy
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.scenes import Scene

# Along the floor. Camera jitter alone, which an image hardly reveals, can cost half of this.
MATCH_DISTANCE = 1.0


def match_objects(truth: Scene, detected: Scene) -> dict[int, int]:
    """Pairs annotated with detected objects by position alone, nearest first."""
    distances = sorted(
        (math.dist(a.position[:2], b.position[:2]), i, j)
        for (i, a), (j, b) in itertools.product(
            enumerate(truth.objects), enumerate(detected.objects)
        )
        if a.position and b.position
    )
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
    for truth, detected in zip(truths, detections, strict=True):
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
        **{f"{attribute}_accuracy": ratio(attribute, "paired") for attribute in CLEVR.attributes},
        "relation_accuracy": ratio("right_relations", "relations"),
        "mean_distance": ratio("distance", "paired"),
    }


def _tally(truth: Scene, detected: Scene) -> dict[str, float]:
    pairs = match_objects(truth, detected)
    paired = [(truth.objects[i], detected.objects[j]) for i, j in pairs.items()]
    right = sum(a.kind == b.kind for a, b in paired)
    stated, seen = truth.relationships, detected.relationships
    agreements = [
        (k in stated[relation][i]) == (pairs[k] in seen[relation][pairs[i]])
        for relation in CLEVR.relations
        for i, k in itertools.permutations(pairs, 2)
        if stated and seen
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
            name: sum(getattr(a, name) == getattr(b, name) for a, b in paired)
            for name in CLEVR.attributes
        },
        "relations": len(agreements),
        "right_relations": sum(agreements),
        "distance": sum(math.dist(a.position or (), b.position or ()) for a, b in paired),
    }
