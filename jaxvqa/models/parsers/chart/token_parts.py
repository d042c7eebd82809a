"""The operators and values that the chart parser's tokens are made of."""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxvqa.symbolic.programs import split_token
from jaxvqa.symbolic.world import World


class Parts(NamedTuple):
    of_tokens: Float[np.ndarray, "parts tokens"]
    is_lexical: Bool[np.ndarray, " parts"]  # whether a word may favour it by itself
    is_value: Bool[np.ndarray, " parts"]


@functools.cache
def parts_of(tokens: tuple[str, ...], everyday: bool, world: World) -> Parts:
    """A token's score is its operator's plus its value's, so each is learned once.

    A word that gives a value leaves the operator to its context, or a number that training only
    added could never be subtracted. The everyday grammar leaves no such gaps, and it has many
    operators for each attribute, so there `query_color` is scored as `query` plus `color`.
    """
    split = [_split(token, everyday, world) for token in tokens]
    # A value is in brackets, so that one which is spelt like an operator has a score of its own.
    parts = dict.fromkeys(part for both in split for part in both if part)
    with_values = {name for name, value in split if value and not everyday}
    table = np.array([[part in both for both in split] for part in parts], np.float32)
    is_lexical = np.array([part not in with_values for part in parts])
    return Parts(table, is_lexical, np.array([part.startswith("[") for part in parts]))


def _split(token: str, everyday: bool, world: World) -> tuple[str, str]:
    name, values = split_token(token, world)
    if name in world.open_operators:
        return token, ""
    verb, _, attribute = name.rpartition("_")
    if everyday and not values and attribute in world.attributes:
        name, values = verb, (attribute,)
    return name, f"[{values[0]}]" if values else ""
