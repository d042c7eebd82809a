"""From a derivation in the chart parser's grammar to the trees that it stands for."""

import functools
import itertools
from collections.abc import Mapping, Sequence

from jaxvqa.models.parsers.chart.inside import BEFORE, Grammar
from jaxvqa.models.parsers.chart.labels import CHANGE, CHANGES, JOINED, Labels, Stance
from jaxvqa.models.parsers.copying import copies, pointing
from jaxvqa.symbolic.operators.definition import OBJECT
from jaxvqa.symbolic.trees import Tree

_OPEN = Tree("")
_CHANGING = (CHANGE, CHANGES)


class TreeReader:
    def __init__(self, labels: Labels, grammar: Grammar) -> None:
        self._coercions, self._signature = (
            labels.coercions,
            functools.lru_cache(4096)(labels.signature),
        )
        self._words = [
            (labels.anchored(label), side) for _, _, label, side in grammar.words.tolist()
        ]
        self._joining = {
            rule for rule, (role, _) in enumerate(self._words) if role and role[0] == JOINED
        }
        self._pairs = len(grammar.words) + len(grammar.pairs)

    def __call__(
        self, steps: Sequence[tuple[int, int, int]], tokens: Mapping[int, str] | None = None
    ) -> tuple[Tree, ...]:
        """The changes in the order in which they are said, and then the question.

        `tokens` has what each word anchors, in place of the grammar's operator of the same sort.
        """
        stack: list[Tree] = []
        joined = {self._word(*step) for step in steps if step[0] in self._joining}
        for rule, start, end in reversed(steps):  # children first, from left to right
            if rule < len(self._words):
                if (anchored := self._words[rule][0]) and rule not in self._joining:
                    (token, stance), word = anchored, self._word(rule, start, end)
                    token = tokens[word] if tokens else token
                    if copies(token):
                        stop = next(at for at in itertools.count(word + 1) if at not in joined)
                        token = pointing(token, [(word, stop)])
                    given = [] if stance in (Stance.ALONE, Stance.OPEN) else [stack.pop()]
                    stack.append(self._anchor(token, stance, given, word))
            elif rule < self._pairs:
                stack[-2:] = [self._join(*stack[-2:])]
        return tuple(
            sorted(stack, key=lambda tree: self._signature(tree.token)[1] not in _CHANGING)
        )

    def _word(self, rule: int, start: int, end: int) -> int:
        return start if self._words[rule][1] == BEFORE else end - 1

    def _anchor(self, token: str, stance: Stance, given: list[Tree], word: int) -> Tree:
        inputs, _ = self._signature(token)
        if stance == Stance.OPEN:
            return Tree(token, (_OPEN,), word)
        if stance == Stance.ALONE:
            return Tree(token, tuple(self._as(wanted, Tree("scene")) for wanted in inputs), word)
        wanted = inputs[-1] if stance == Stance.LAST else inputs[0]
        return Tree(token, (self._as(wanted, given[0]),), word)

    def _join(self, left: Tree, right: Tree) -> Tree:
        if len(left.arguments) < len(inputs := self._signature(left.token)[0]):
            return _with(left, *left.arguments, self._as(inputs[len(left.arguments)], right))
        if len(right.arguments) < len(inputs := self._signature(right.token)[0]):
            return _with(right, self._as(inputs[0], left), *right.arguments)
        filled = self._as(OBJECT, left)
        for _, above in reversed(list(right.walk())[:-1]):  # a chain, down to the open link
            filled = _with(above, filled)
        return filled

    def _as(self, wanted: str, tree: Tree) -> Tree:
        if self._signature(tree.token)[1] == wanted:
            return tree
        token = self._coercions[wanted]
        return Tree(token, (self._as(self._signature(token)[0][0], tree),))


def _with(tree: Tree, *arguments: Tree) -> Tree:
    return Tree(tree.token, arguments, tree.anchor)
