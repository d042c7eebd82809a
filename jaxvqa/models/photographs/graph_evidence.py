"""A scene graph as `Evidence`, in which a near miss has a small probability."""

from collections.abc import Mapping, Sequence

import numpy as np

from jaxvqa.models.photographs.execution import Pairs, Referent, Row, Values
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.worlds.gqa.graphs import graph_of
from jaxvqa.worlds.gqa.likeness import UNRELATED


class GraphEvidence:
    def __init__(self, scene: Scene) -> None:
        self._graph = graph_of(scene)

    def __len__(self) -> int:
        return len(self._graph.names)

    def named(self, said: str) -> Row:
        return np.array(self._graph.named(said))

    def sought(self, of: Referent) -> Row:
        return self.named("thing")

    def having(self, said: str, of: Referent) -> Row:
        return np.array(self._graph.having(said))

    def lacking(self, said: str, of: Referent) -> Row:
        return np.array(self._graph.lacking(said)).clip(UNRELATED)

    def related(self, said: str) -> Pairs:
        return self._matrix(self._graph.related(said))

    def exceeding(self, comparative: str) -> Pairs:
        return self._matrix(self._graph.exceeding(comparative))

    def alike(self, attribute: str) -> Pairs:
        return self._matrix(self._graph.alike(attribute))

    def values(self, attribute: str, of: Referent) -> Values:
        by_object = self._graph.values(attribute)
        values = list(dict.fromkeys(value for each in by_object for value in each))
        fits = [[each.get(value, 0) for each in by_object] for value in values]
        return values, np.reshape(fits, (len(values), len(self)))

    def options(self, offered: Sequence[str], of: Referent) -> Values:
        return offered, np.array([np.maximum(self.named(o), self.having(o, of)) for o in offered])

    def _matrix(self, pairs: Mapping[tuple[int, int], float]) -> Pairs:
        matrix = UNRELATED * (1 - np.eye(len(self)))
        for pair, fit in pairs.items():
            matrix[pair] = max(fit, matrix[pair])
        return matrix
