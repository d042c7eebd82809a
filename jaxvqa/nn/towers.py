"""What the towers of a pretrained backbone read, and what they give."""

from typing import Any, Literal, NamedTuple

Features = dict[str, Any]  # arrays with a row for each example


class Tower(NamedTuple):
    """What a backbone's `encode(tower.reads, inputs)` looks at, and the features that it gives."""

    reads: Literal["text", "image", "both"]
    gives: tuple[str, ...]
