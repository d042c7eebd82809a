"""What the towers of a pretrained backbone read, and what they give."""

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

Features = dict[str, Any]  # arrays with a row for each example


class Tower(NamedTuple):
    """What a backbone's `encode(tower.reads, inputs)` looks at, and the features that it gives."""

    reads: Literal["text", "image", "both"]
    gives: tuple[str, ...]  # from the shallowest layer to the deepest

    def up_to(self, names: Collection[str]) -> "Tower":
        """Without the features that lie deeper than all of these."""
        depth = max(at for at, name in enumerate(self.gives, 1) if name in names)
        return self._replace(gives=self.gives[:depth])
