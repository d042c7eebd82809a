"""Packs texts into prefix trees of one size, for a causal transformer.

Every text of the form "a photo of a ..." then shares its first tokens, and none is padded.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

Tokens = tuple[int, ...]


class PrefixTree(NamedTuple):
    tokens: Int[np.ndarray, " nodes"]
    ancestors: Bool[np.ndarray, "nodes nodes"]  # a node is its own ancestor
    nodes: dict[Tokens, int]  # where each prefix ends


def prefix_trees(texts: Iterable[Tokens], size: int) -> Iterator[PrefixTree]:
    """Trees of `size` nodes that hold all the texts, none of which is longer than that."""
    nodes: dict[Tokens, int] = {}
    for text in sorted(texts):
        prefixes = [text[:end] for end in range(1, len(text) + 1)]
        if len(nodes) + sum(prefix not in nodes for prefix in prefixes) > size:
            yield _tree(nodes, size)
            nodes = {}
        for prefix in prefixes:
            nodes.setdefault(prefix, len(nodes))
    if nodes:
        yield _tree(nodes, size)


def _tree(nodes: dict[Tokens, int], size: int) -> PrefixTree:
    tokens, ancestors = np.zeros(size, np.int32), np.eye(size, dtype=bool)
    for prefix, node in nodes.items():
        tokens[node] = prefix[-1]
        if len(prefix) > 1:
            ancestors[node] |= ancestors[nodes[prefix[:-1]]]
    return PrefixTree(tokens, ancestors, nodes)
