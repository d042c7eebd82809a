"""How many hops a question has, when its file and its program do not say."""

import re

from jaxvqa.symbolic.questions import Question

_OPERATION = re.compile(r"\b(?:add|subtract|remove?)(?:ing)? (?:all|\d+)\b|\bbe subtracted to\b")
_FURTHER = re.compile(r"\band all\b")


def hop_count(question: Question) -> int | None:
    """The stated count, or else the number of operations in the wording.

    CLEVR-Math's own programs do arithmetic on counts, and some skip a hop that cannot matter, so
    only the wording tells a two-hop question from a one-hop one. CLEVR's questions have no hops.
    """
    if question.hops is not None:
        return question.hops
    text = " ".join(question.text.lower().split())
    operations = len(_OPERATION.findall(text))
    return operations + len(_FURTHER.findall(text)) if operations else None


def by_hop_order(hops: int | None) -> tuple[bool, int]:
    """A sort key that puts questions without hops last."""
    return hops is None, hops or 0


def hop_label(hops: int | None) -> str:
    return "none" if hops is None else str(hops)
