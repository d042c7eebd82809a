"""How a parser takes an open operator's value from the question's own words.

Its network knows such an operator as `filter_name[*]`. A *pointer* says which words it copies:
`filter_name[*@3:5]` has the fourth and the fifth. A training program's tokens point at each place
where their value is said, and keep that value, since a parser may also have learned it as a whole.
"""

from collections.abc import Callable, Iterable, Sequence

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxvqa.data.vocabulary import PADDING, UNKNOWN
from jaxvqa.models.parsers.network import Words
from jaxvqa.symbolic.programs import Node, Tokens, split_token
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.wordnet import WordClass

COPY = "*"
Span = tuple[int, int]


def copies(token: str) -> bool:
    return token.endswith(f"[{COPY}]")


def copying(token: str) -> str:
    """The token of the same operator that copies."""
    return f"{token.partition('[')[0]}[{COPY}]"


def pointing(token: str, spans: Iterable[Span]) -> str:
    return token[:-1] + "".join(f"@{start}:{end}" for start, end in spans) + "]"


def pointed_at(token: str) -> tuple[str, list[Span]]:
    """The token without its pointers, and those."""
    if "@" not in token:
        return token, []
    plain, *spans = token[:-1].split("@")
    return f"{plain}]", [(int(a), int(b)) for a, _, b in (span.partition(":") for span in spans)]


def with_pointers(program: Tokens, words: Sequence[str], world: World) -> Tokens:
    def pointed(token: str) -> str:
        name, values = split_token(token, world)
        if name not in world.open_operators or not (value := values[0].split())[0][0].isalnum():
            return token
        spans = ((at, at + len(value)) for at, word in enumerate(words) if word == value[0])
        return pointing(token, ((a, b) for a, b in spans if list(words[a:b]) == value))

    return tuple(map(pointed, program)) if world.open_operators else program


def with_words(token: str, words: Sequence[str]) -> str:
    """The token with the value that its first pointer copies, if it has one."""
    plain, spans = pointed_at(token)
    if not spans:
        return token
    return Node(plain.partition("[")[0], (), (" ".join(words[slice(*spans[0])]),)).token


def numbers_and_classes(
    words: Words, vocabulary: int, dropout: Callable[[Array], Array]
) -> tuple[Words, Float[Array, "batch words classes"]]:
    """Takes apart what an `OpenVocabulary` encodes. A word that is dropped keeps its classes."""
    classes, numbers = jnp.divmod(words, vocabulary)
    is_kept = dropout(jnp.ones((*words.shape, 1)))[..., 0] > 0
    bits = classes[..., None] >> jnp.arange(len(WordClass)) & 1
    return jnp.where(is_kept | (numbers == PADDING), numbers, UNKNOWN), bits.astype(jnp.float32)
