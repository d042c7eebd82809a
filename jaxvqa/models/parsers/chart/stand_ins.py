"""Lets a parser that knows CLEVR's words read a question about another world.

Each word that names one of that world's values gives way to one of CLEVR's of the same class: a
noun to a shape, an adjective to a colour. The operator that it anchors then gets its value back.
"""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from jaxvqa.data.vocabulary import END, joined, typed_words_of
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.errors import InapplicableProgram
from jaxvqa.symbolic.lexicon import Entry, lexicon
from jaxvqa.symbolic.programs import Node, split_token, terms_of
from jaxvqa.symbolic.trees import Parse, Tree
from jaxvqa.symbolic.world import THING, World

_RELATION = "behind"  # the one that CLEVR says in a single word
_ADJECTIVES = ("color", "material", "size")  # in the order in which they stand in for others
_GENERIC = {form for word in (*CLEVR.words(THING), "item", "one") for form in (word, f"{word}s")}


@dataclasses.dataclass(frozen=True)
class Restated:
    """A question in CLEVR's words."""

    world: World
    words: tuple[str, ...]  # as they were asked
    text: str
    named: Mapping[int, Node]  # what the word at each place that was replaced names
    attributes: Mapping[str, str]  # the world's, by the one of CLEVR's that stands for it

    def restored(self, parse: Parse) -> Parse:
        """A parse of `text` as one of the question. Raises if it takes a stand-in at its word."""
        return Parse(self.words, tuple(map(self._tree, parse.clauses)))

    def _tree(self, tree: Tree) -> Tree:
        return Tree(self._node(tree).token, tuple(map(self._tree, tree.arguments)), tree.anchor)

    def _node(self, tree: Tree) -> Node:
        name, values = split_token(tree.token)
        verb, _, attribute = name.partition("_")
        if tree.anchor is not None and tree.anchor in self.named and values:
            meant = self.named[tree.anchor]
            if name in ("filter_not", "paint") and (terms := terms_of(meant, self.world)):
                return Node(name, (), terms)
            if verb != meant.operator.partition("_")[0]:
                raise InapplicableProgram(f"{self.words[tree.anchor]!r} cannot be read as {name}")
            return meant
        if name == "by":
            return Node(name, (), (self.attributes.get(values[0], values[0]),))
        if verb in ("query", "same", "equal") and attribute in self.attributes:
            return Node(f"{verb}_{self.attributes[attribute]}")
        return Node(name, (), values)


@functools.lru_cache(maxsize=8192)
def restate(text: str, world: World) -> Restated:
    phrases, entries = _vocabulary(world)
    words = list(joined(typed_words_of(text)[:-1], phrases))
    stand_for = _attributes(words, world)
    by_attribute = {spaced(theirs): ours for ours, theirs in stand_for.items()}
    said, named, seen = list[str](), {}, defaultdict[str, list[str]](list)
    for place, (word, entry) in enumerate(zip(words, _meant(words, entries, world), strict=True)):
        if entry is None:
            said.append(by_attribute.get(word, word))
            continue
        name, values = split_token(entry.token, world)
        named[place] = node = Node(name, (), values)
        said.append(_stand_in(node, world, seen) + ("s" if entry.is_plural else ""))
    return Restated(world, (*words, END), " ".join(said), named, stand_for)


@functools.lru_cache(maxsize=8)
def _vocabulary(world: World) -> tuple[dict[tuple[str, ...], str], dict[str, list[Entry]]]:
    """The phrases that CLEVR lacks, or that mean something else there; and what each may name."""
    known = {(entry.phrase, entry.token) for entry in lexicon(CLEVR)}
    entries = defaultdict(list)
    for entry in lexicon(world):
        if split_token(entry.token, world)[0] not in world.operators:
            entries[entry.phrase].append(entry)
    new = {
        phrase: each
        for phrase, each in entries.items()
        if any((phrase, entry.token) not in known and not _is_side(entry) for entry in each)
    }
    forms = {form: k for k, each in new.items() for e in each for form in (*e.variants, k)}
    forms |= {spaced(name): spaced(name) for name in world.attributes}
    return {tuple(typed_words_of(form)[:-1]): phrase for form, phrase in forms.items()}, new


def _is_side(entry: Entry) -> bool:
    """The parser knows every way to say CLEVR's relations, and "left" has other meanings too."""
    name, values = split_token(entry.token)
    return name == "relate" and values[0] in CLEVR.relations and values[0] in entry.phrase


def _meant(
    words: Sequence[str], entries: Mapping[str, list[Entry]], world: World
) -> Iterator[Entry | None]:
    """A word that may be an adjective or a noun is an adjective if a noun phrase goes on."""
    noun = f"filter_{world.noun}["
    for word, following in zip(words, [*words[1:], ""], strict=True):
        goes_on = following in _GENERIC or following in world.answers or following in entries
        options = entries.get(word, [])
        yield max(options, key=lambda e: e.token.startswith(noun) != goes_on, default=None)


def _attributes(words: Sequence[str], world: World) -> dict[str, str]:
    asked = [name for name in world.attributes if spaced(name) in words and name != world.noun]
    free = [name for name in _ADJECTIVES if name not in asked]
    foreign = [name for name in asked if name not in CLEVR.attributes]
    noun = {} if CLEVR.noun in asked else {CLEVR.noun: world.noun}
    return noun | dict(zip(free, foreign, strict=False))


def _stand_in(node: Node, world: World, seen: dict[str, list[str]]) -> str:
    """Different values get different words, as far as CLEVR has them."""
    if node.operator == "relate":
        return _RELATION
    attribute = node.operator.removeprefix("filter_")
    slot = CLEVR.noun if attribute == world.noun else attribute
    slot = slot if slot in _ADJECTIVES or attribute == world.noun else _ADJECTIVES[0]
    if node.token not in seen[slot]:
        seen[slot].append(node.token)
    values = CLEVR.attributes[slot]
    return values[seen[slot].index(node.token) % len(values)]
