"""How likely two boxes are to stand in a relation. These rules are built in, and not learned."""

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from jaxvqa.models.photographs.execution import Pairs
from jaxvqa.worlds.gqa import likeness, words

Boxes = Float[np.ndarray, "boxes 4"]  # left, top, right and bottom, as shares of the picture
_ENCLOSING = ("wear", "contain", "surround", "have", "full", "fill", "decorate")
_TOUCHING = ("hold", "carry", "use", "eat", "touch", "swing", "drink", "read", "pet", "slice")
_SAME_BOX = 0.75  # two that overlap by more are of one object


def areas(boxes: Boxes) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1).clip(1e-6)


def _overlaps(boxes: Boxes) -> Float[np.ndarray, "boxes boxes 2"]:
    """Along each axis. Where two boxes are apart, it is less than zero by their gap."""
    return np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(
        boxes[:, None, :2], boxes[:, :2]
    )


def intersection_over_union(boxes: Boxes) -> Pairs:
    shared, sizes = _overlaps(boxes).clip(0).prod(axis=-1), areas(boxes)
    return shared / (sizes[:, None] + sizes - shared)


def nested(boxes: Boxes) -> np.ndarray:
    """The pairs of which one lies mostly within the other, and is not much smaller."""
    shared, sizes = _overlaps(boxes).clip(0).prod(axis=-1), areas(boxes)
    smaller, larger = np.minimum.outer(sizes, sizes), np.maximum.outer(sizes, sizes)
    return (shared > 0.8 * smaller) & (smaller > 0.15 * larger)


def has_rule(said: str) -> bool:
    """Whether boxes tell more of a relation than that its two objects are near each other."""
    verb, place = likeness.relation(said)
    is_placed = place in words.PREPOSITIONS.values() and not (verb and place in ("at", "with"))
    is_compared = said.removesuffix(" than") in words.COMPARATIVES
    return is_placed or is_compared or verb in (*_ENCLOSING, *_TOUCHING, "ride")


def related(boxes: Boxes, said: str) -> Pairs:
    """For each subject and object."""
    verb, place = likeness.relation(said)
    is_passive = place == "by" or (verb == "wear" and place)  # "covered by", "worn on"
    pairs = _active(boxes, verb, "").T if is_passive else _active(boxes, verb, place)
    return np.where(intersection_over_union(boxes) > _SAME_BOX, 0, pairs.clip(1e-4, 0.98))


def _active(boxes: Boxes, verb: str, place: str) -> Pairs:
    overlaps, sizes = _overlaps(boxes), areas(boxes)
    inside = overlaps.clip(0).prod(axis=-1) / sizes[:, None]  # the share of the subject
    across, down = np.moveaxis(_differences((boxes[:, :2] + boxes[:, 2:]) / 2), -1, 0)
    gaps = (-overlaps).clip(0)
    close, aligned = (
        np.exp(-np.hypot(*np.moveaxis(gaps, -1, 0)) / 0.08),
        np.exp(-gaps[..., 0] / 0.05),
    )
    is_smaller = expit(-2 * _differences(np.log(sizes)))
    apart = 1 - 0.8 * np.maximum(inside * is_smaller, (inside * is_smaller).T) ** 2
    nearer = expit(15 * _differences(boxes[:, 3]))  # to the camera, as its foot is lower
    if place in ("left", "right"):
        return expit(30 * (across if place == "right" else -across)) * apart
    if place in ("above", "below"):
        return expit(25 * (down if place == "below" else -down)) * aligned * apart
    if place in ("front", "behind"):
        return (nearer if place == "front" else 1 - nearer) * aligned * np.sqrt(close)
    if place == "near":
        return close * apart
    if place in ("on", "at") or verb == "ride":
        foot = expit(30 * (boxes[:, None, 3] - boxes[:, 1]) + 2) * (1 - nearer * 0.8)
        share = (overlaps[..., 0] / (boxes[:, 2] - boxes[:, 0]).clip(1e-3)[:, None]).clip(0)
        return np.maximum(foot * share * close, inside / 2) * np.sqrt(is_smaller)
    if place in ("in", "of") and verb not in _ENCLOSING:
        return inside**2 * is_smaller
    if verb in _ENCLOSING or (place in ("with", "around") and not verb):
        return inside.T**2 * is_smaller.T
    if verb in _TOUCHING:
        return close**3 * is_smaller.T * (0.4 + 0.6 * np.sqrt(inside.T))
    return np.sqrt(close) * apart


def _differences(values: np.ndarray) -> np.ndarray:
    """The subject's less the object's."""
    return values[:, None] - values[None]
