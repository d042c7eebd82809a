"""Lets a parser that knows CLEVR's words and small numbers read a question with others.

Each word that names a value of another world gives way to one of CLEVR's of the same class: a
noun to a shape, an adjective to a size, a colour or a material. A large number gives way to a
small one. The operator that such a stand-in anchors then gets its own value back.
"""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from jaxvqa.data.vocabulary import END, joined, typed_words_of
from jaxvqa.models.parsers.copying import with_pointers, with_words
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.errors import InapplicableProgram, ProgramError
from jaxvqa.symbolic.lexicon import Entry, lexicon, numerals
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.programs import Node, Tokens, split_token, terms_of
from jaxvqa.symbolic.trees import Parse, Tree
from jaxvqa.symbolic.world import THING, World

_RELATION, _CONVERSE = "behind", "front"  # the first is the one that CLEVR says in a single word
_ADJECTIVES = ("color", "size", "material")  # in the order in which they stand in for others
_GENERIC = {form for word in (*CLEVR.words(THING), "item", "one") for form in (word, f"{word}s")}
_CLAUSE_MARKS = frozenset((".", ";", "after", "if"))
_NEAR = 4  # words between a stand-in and an operator that takes its value
_RANKS = 10  # numbers up to this are ranks and factors too, so they stand in for none


@dataclasses.dataclass(frozen=True)
class StandIn:
    value: str  # what a parser takes the word to name
    meant: Node  # a filter or a relation of the world's, or a number


@dataclasses.dataclass(frozen=True)
class Restated:
    """A question in the words that a parser knows."""

    world: World
    words: tuple[str, ...]  # as they were asked
    said: tuple[str, ...]  # as the parser reads them
    text: str
    stand_ins: Mapping[int, StandIn] = dataclasses.field(default_factory=dict)  # by place
    # The world's attributes by CLEVR's that stand for them; None if it is the parser's own world.
    attributes: Mapping[str, str] | None = None

    def restored(self, clauses: tuple[Tree, ...]) -> Parse:
        """Trees of `text` as those of the question. Raises if one takes a stand-in at its word."""
        is_final = self._is_as_asked and not self.world.open_operators
        return Parse(self.words, clauses if is_final else tuple(map(self._tree, clauses)))

    def in_stand_ins(self, program: Tokens, tokens: Iterable[str]) -> Tokens:
        """A program of the question as one of `text`, for a parser that has those tokens."""
        if self._is_as_asked:
            return with_pointers(program, self.words, self.world)
        said = {}
        for token in tokens:
            values = {*split_token(token)[1], _RELATION if token.startswith("relate") else ""}
            places = [at for at, each in self.stand_ins.items() if each.value in values]
            for place in (None, *places):
                with contextlib.suppress(ProgramError):
                    meant = self._token(token, place)
                    if meant not in said or meant != token:
                        said[meant] = token
        return tuple(token if token == "foreign" else said.get(token, token) for token in program)

    @property
    def _is_as_asked(self) -> bool:
        return self.attributes is None and not self.stand_ins

    def _tree(self, tree: Tree) -> Tree:
        token = self._token(tree.token, tree.anchor)
        return Tree(token, tuple(map(self._tree, tree.arguments)), tree.anchor)

    def _token(self, token: str, anchor: int | None) -> str:
        if self._is_as_asked:
            return with_words(token, self.words)
        name, values = split_token(token)
        if values and anchor is not None and (place := self._source(name, values[0], anchor)) >= 0:
            return self._with_value(name, values[0], place).token
        if anchor is not None and anchor in self.stand_ins:
            if name == "query_size" and self.stand_ins[anchor].meant.operator == "filter_size":
                return token  # as in "how big is it"
            raise InapplicableProgram(f"{self.words[anchor]!r} cannot be read as {token}")
        if self.attributes is None:
            return token
        verb, _, attribute = name.partition("_")
        if name == "by":
            return Node(name, (), (self.attributes.get(values[0], values[0]),)).token
        if verb in ("query", "same", "equal") and attribute in self.attributes:
            return f"{verb}_{self.attributes[attribute]}"
        if name == "filter_size" and len(sizes := self.world.attributes.get("size", ())) == 2:
            rank = CLEVR.attributes["size"].index(values[0])  # as in "the larger ones"
            return Node(name, (), (values[0] if values[0] in sizes else sizes[rank],)).token
        known = operators_of(self.world).get(name)
        lacking = verb == "filter" and not (known and values[0] in known.values)
        return "foreign" if lacking else token

    def _source(self, name: str, value: str, anchor: int) -> int:
        """The place of the stand-in that gave an operator its value, or -1."""
        wanted = _RELATION if (name, value) == ("relate", _CONVERSE) else value
        same = (at for at, each in self.stand_ins.items() if each.value == wanted)
        place = min(same, key=lambda at: abs(at - anchor), default=-1)
        if place == anchor or value.isdigit():
            return place
        is_own = value in self.words or name in ("extreme", "on_side")
        return -1 if is_own or abs(place - anchor) > _NEAR else place

    def _with_value(self, name: str, value: str, place: int) -> Node:
        meant = self.stand_ins[place].meant
        if value.isdigit() and not meant.operator:
            return Node(name, (), meant.values)
        if name in ("filter_not", "paint") and (terms := terms_of(meant, self.world)):
            return Node(name, (), terms)
        if name.partition("_")[0] != meant.operator.partition("_")[0]:
            raise InapplicableProgram(f"{self.words[place]!r} cannot be read as {name}")
        is_converse = (name, value) == ("relate", _CONVERSE)
        return Node("converse", (), meant.values) if is_converse else meant


def as_asked(text: str, words: Sequence[str], world: World) -> Restated:
    return Restated(world, tuple(words), tuple(words), text)


@functools.lru_cache(maxsize=8192)
def restate(text: str, world: World, max_number: int) -> Restated:
    (phrases, entries), numbers = _vocabulary(world), _large_numbers(max_number)
    words = typed_words_of(text)[:-1]
    if world is CLEVR and not any(word in numbers.firsts or word == "hundred" for word in words):
        return as_asked(text, [*words, END], world)
    words = list(joined(list(joined(words, phrases)), numbers.phrases))
    meant = dict(_meant(words, entries, world))
    slots = _slots(words, meant.values(), world)
    by_name = {spaced(name) + s: slot + s for name, slot in slots.items() for s in ("", "s")}
    said, stand_ins = [by_name.get(word, word) for word in words], {}
    chosen, taken = dict[Node, str](), {CLEVR.answers.get(w.removesuffix("s")) for w in words}
    for place, word in enumerate(words):
        if place in meant:
            name, values = split_token(meant[place].token, world)
            node, slot = Node(name, (), values), slots.get(name.removeprefix("filter_"))
            pool = _likest_first(node, slot, world) if slot else (_RELATION,)
        elif word in numbers.values:
            node, pool = Node("", (), (numbers.values[word],)), _small_numbers(words, max_number)
        else:
            continue
        if node not in chosen:  # different values get different words, as far as there are any
            free = [value for value in pool if value not in (*taken, *chosen.values())]
            chosen[node] = (free or pool)[0]
        said[place] = chosen[node] + ("s" if place in meant and meant[place].is_plural else "")
        stand_ins[place] = StandIn(chosen[node], node)
    attributes = None if world is CLEVR else _asked_about(words, slots, world)
    return Restated(world, (*words, END), (*said, END), " ".join(said), stand_ins, attributes)


@dataclasses.dataclass(frozen=True)
class _Numbers:
    phrases: dict[tuple[str, ...], str]
    values: dict[str, str]  # the digits of each phrase
    firsts: set[str]  # the words that begin one, but for those that only "hundred" follows


@functools.cache
def _large_numbers(max_number: int) -> _Numbers:
    large = {p: str(n) for p, n in numerals().items() if n > max_number > _RANKS}
    phrases = {tuple(phrase.replace("-", " - ").split()): phrase for phrase in large}
    return _Numbers(phrases, large, {words[0] for words in phrases if "hundred" not in words})


def _likest_first(node: Node, slot: str, world: World) -> Sequence[str]:
    """From the value of CLEVR's that is as far down its list, so a large size is "large"."""
    theirs, ours = list(world.terms[node.operator.removeprefix("filter_")]), CLEVR.attributes[slot]
    start = theirs.index(node.values[0]) * len(ours) // len(theirs)
    return [*ours[start:], *ours[:start]]


def _small_numbers(words: Sequence[str], max_number: int) -> Sequence[str]:
    said = {numerals().get(word) for word in words}
    pool = range(max_number, _RANKS, -1)
    return [str(number) for number in pool if number not in said] or [str(max_number)]


@functools.lru_cache(maxsize=8)
def _vocabulary(world: World) -> tuple[dict[tuple[str, ...], str], dict[str, list[Entry]]]:
    """The phrases that CLEVR lacks, or that mean something else there; and what each may name."""
    known = {(entry.phrase, entry.token) for entry in lexicon(CLEVR)}
    entries: dict[str, list[Entry]] = {}
    for entry in lexicon(world):
        if split_token(entry.token, world)[0] not in world.operators:
            entries.setdefault(entry.phrase, []).append(entry)
    new = {
        phrase: each
        for phrase, each in entries.items()
        if any((phrase, entry.token) not in known and not _is_side(entry) for entry in each)
    }
    forms = {form: k for k, each in new.items() for e in each for form in (*e.variants, k)}
    forms |= {
        form: form for name in world.attributes for form in (spaced(name), f"{spaced(name)}s")
    }
    return {tuple(typed_words_of(form)[:-1]): phrase for form, phrase in forms.items()}, new


def _is_side(entry: Entry) -> bool:
    """The parser knows every way to say CLEVR's relations, and "left" has other meanings too."""
    name, values = split_token(entry.token)
    return name == "relate" and values[0] in CLEVR.relations and values[0] in entry.phrase


def _meant(
    words: Sequence[str], entries: Mapping[str, list[Entry]], world: World
) -> Iterator[tuple[int, Entry]]:
    """A word that may be an adjective or a noun is an adjective if a noun phrase goes on."""
    noun = f"filter_{world.noun}["
    for place, (word, following) in enumerate(itertools.pairwise([*words, ""])):
        goes_on = following in _GENERIC or following in world.answers or following in entries
        # After a change, what "is left" is what remains, even if some value has that name.
        remains = word == "left" and not goes_on and not _CLAUSE_MARKS.isdisjoint(words[:-1])
        if word in entries and not remains:
            yield place, max(entries[word], key=lambda e: e.token.startswith(noun) != goes_on)


def _named(words: Sequence[str], world: World) -> list[str]:
    return [a for a in world.attributes if spaced(a) in words or f"{spaced(a)}s" in words]


def _slots(words: Sequence[str], meant: Iterable[Entry], world: World) -> dict[str, str]:
    """The attribute of CLEVR's that stands for each of those that the question speaks of."""
    valued = (split_token(entry.token, world)[0].removeprefix("filter_") for entry in meant)
    used = [a for a in (*_named(words, world), *valued) if a in world.attributes]
    slots = {name: name for name in used if name in _ADJECTIVES} | {world.noun: CLEVR.noun}
    for name in used:
        free = (slot for slot in _ADJECTIVES if slot not in (*slots.values(), *words))
        slots.setdefault(name, next(free, _ADJECTIVES[0]))
    return slots


def _asked_about(words: Sequence[str], slots: Mapping[str, str], world: World) -> dict[str, str]:
    """An attribute of CLEVR's is another only where that is named, or is the noun."""
    named = {slots[name]: name for name in reversed(_named(words, world))}
    return (
        {} if CLEVR.noun in world.attributes and CLEVR.noun in words else {CLEVR.noun: world.noun}
    ) | named
