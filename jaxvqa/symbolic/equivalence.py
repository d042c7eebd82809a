"""Programs up to the order of their commuting parts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxvqa.symbolic import programs
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.world import World

SCENE = 0  # the number of the meaning of `scene`


class _Meaning(NamedTuple):
    tokens: tuple[str, ...]  # one operator, or a run of unary ones that commute
    arguments: tuple[int, ...]


class Meanings:
    """Numbers each distinct computation, so that equal ones are found without walking trees."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._meanings = [_Meaning(("scene",), ())]
        self._numbers = {self._meanings[SCENE]: SCENE}

    def of(self, token: str, arguments: Sequence[int]) -> int:
        tokens = [token]
        if self._commutes(token) and len(arguments) == 1:
            inner = self._meanings[arguments[0]]
            if len(inner.arguments) == 1 and self._commutes(inner.tokens[0]):
                tokens, arguments = [token, *inner.tokens], inner.arguments
        elif self._commutes(token):
            arguments = sorted(arguments)
        return self._number(_Meaning(tuple(sorted(tokens)), tuple(arguments)))

    def of_program(self, tokens: Sequence[str]) -> int:
        numbers: list[int] = []
        for node in programs.to_nodes(tokens, self._world):
            numbers.append(self.of(node.token, [numbers[source] for source in node.inputs]))
        return numbers[-1]

    def spellings(self, number: int) -> Iterator[tuple[str, tuple[int, ...]]]:
        """Each last operator, with its arguments, that gives this meaning."""
        tokens, arguments = self._meanings[number]
        for token in dict.fromkeys(tokens):
            rest = list(tokens)
            rest.remove(token)
            yield token, (self._number(_Meaning(tuple(rest), arguments)),) if rest else arguments
        if len(set(arguments)) == 2 == len(arguments) and self._commutes(tokens[0]):
            yield tokens[0], arguments[::-1]

    def _commutes(self, token: str) -> bool:
        return programs.operator_of(token, self._world).commutes

    def _number(self, meaning: _Meaning) -> int:
        if meaning not in self._numbers:
            self._numbers[meaning] = len(self._meanings)
            self._meanings.append(meaning)
        return self._numbers[meaning]


def equivalent(first: Sequence[str], second: Sequence[str], world: World = CLEVR) -> bool:
    """Whether two flat programs differ at most in the order of commuting parts."""
    if first == second:
        return True
    meanings = Meanings(world)
    try:
        return meanings.of_program(first) == meanings.of_program(second)
    except ProgramError:
        return False
