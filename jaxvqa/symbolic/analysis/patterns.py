"""Patterns over programs, in which a split says what it holds out.

    red cube                 one description has both values
    relate[left], same_*     an operator, with a value or a wildcard
    hop, link                any change to the scene; `relate`, `converse` or any `same_*`
    union|intersect          either
    union > same_*           the second is computed first and feeds the first, however indirectly
    depth >= 3, length > 8   so many nested hops and links; so many atoms
    cyan & hop > hop         both, anywhere in the program

A bare word that is both a value and an operator is the value: write `top[*]` for the operator.
In an open world it is the operator, and any other words are a description.
`|` binds tightest, then `>`, then `&`.
"""

import dataclasses
import fnmatch
import functools
import itertools
import re
from collections.abc import Iterable

from jaxvqa.errors import InputError, did_you_mean, located
from jaxvqa.symbolic.analysis.sizes import SIZES, operator_groups
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.programs import Node, Program, split_token, terms_of
from jaxvqa.symbolic.world import World, plurals, value_of

MAX_CHARACTERS = 2000
UNKNOWN = "?"  # stands for the value of a parameter that is yet to be drawn
_WORD = "*"
_OPERATOR = re.compile(r"([\w*]+)(?:\[ *([^\[\]]*?) *\])?")
_SIZE = re.compile(rf"\s*({'|'.join(SIZES)})\s*(>=?)\s*([0-9]{{1,9}})\s*")


@dataclasses.dataclass(frozen=True)
class _Term:
    operators: frozenset[str]
    values: frozenset[str]
    is_description: bool = False

    def fits(self, node: Node, said: frozenset[str]) -> bool:
        """`said` has the node's values, and those of the filters of its description before it."""
        return node.operator in self.operators and self.values <= said


@dataclasses.dataclass(frozen=True)
class Pattern:
    chains: tuple[tuple[tuple[_Term, ...], ...], ...]  # all of: from the innermost step: any of
    sizes: tuple[tuple[str, int], ...]  # all of: the least that a size may be
    world: World

    @property
    def descriptions(self) -> tuple[tuple[str, ...], ...]:
        """The terms of each description in it."""
        steps = (step for chain in self.chains for step in chain)
        described = (each for step in steps for each in step if each.is_description)
        return tuple(tuple(sorted(each.values)) for each in described)

    def matches(self, program: Program, *, hopeful: bool = False) -> bool:
        """If `hopeful`, an `UNKNOWN` value is whichever one the pattern needs."""
        if any(map({node.operator for node in program}.isdisjoint, self._needed)):
            return False
        if any(SIZES[name](program, self.world) < least for name, least in self.sizes):
            return False
        said = self._said(program, hopeful) if self._has_values else [frozenset()] * len(program)
        return all(_occurs(chain, program, said) for chain in self.chains)

    @functools.cached_property
    def _needed(self) -> list[set[str]]:
        """The operators of each step. Most programs lack some step's, which is quick to see."""
        steps = (step for chain in self.chains for step in chain)
        return [{name for term in step for name in term.operators} for step in steps]

    @functools.cached_property
    def _has_values(self) -> bool:
        return any(each.values for chain in self.chains for step in chain for each in step)

    def _said(self, program: Program, hopeful: bool) -> list[frozenset[str]]:
        world, said = self.world, list[frozenset[str]]()
        for position, node in enumerate(program):
            if hopeful and UNKNOWN in node.values:
                possible = tuple(operators_of(world)[node.operator].values)
                node = dataclasses.replace(node, values=possible)
            values = frozenset(node.values)
            if world.is_open:
                values |= _words_of(node) if node.operator in _describing(world) else values
            elif values and (world.categories or world.shares_values):
                values |= world.with_categories(terms_of(node, world))
            narrows = node.operator.startswith("filter_") and node.inputs
            if narrows and 0 <= (source := node.inputs[0]) < position:
                values |= said[source] if program[source].operator.startswith("filter_") else values
            said.append(values)
        return said


@functools.lru_cache(maxsize=32)
def _describing(world: World) -> frozenset[str]:
    return frozenset(n for n in world.open_operators - {"filter_not"} if n.startswith("filter_"))


def _words_of(node: Node) -> set[str]:
    """Each word of an open value, singular and plural, marked so that it is no whole value."""
    words = [word for value in node.values for word in value.split()]
    stems = [(word, stem) for word in words for stem in (word[:-1], word[:-2], f"{word[:-3]}y")]
    singulars = [stem for word, stem in stems if word in plurals(stem)]
    return {_WORD + form for word in words for form in (word, *plurals(word), *singulars)}


def _occurs(chain: tuple[tuple[_Term, ...], ...], program: Program, said: list) -> bool:
    reached: dict[int, int] = {}  # for each node, how many of the steps lie at it or below
    for position, node in enumerate(program):
        steps = max((reached.get(source, 0) for source in node.inputs), default=0)
        steps += any(term.fits(node, said[position]) for term in chain[steps])
        if steps == len(chain):
            return True
        reached[position] = steps
    return False


@functools.lru_cache(maxsize=1024)
def parse_pattern(text: str, world: World = CLEVR) -> Pattern:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a pattern has at most {MAX_CHARACTERS} characters")

    def step(options: str) -> tuple[_Term, ...]:
        return tuple(_term(each, world) for each in options.split("|"))

    chains, sizes = [], []
    with located(f"the pattern {text!r}"):
        for part in text.lower().split("&"):
            if size := _SIZE.fullmatch(part):
                sizes.append((size[1], int(size[3]) + (size[2] == ">")))
            else:
                chains.append(tuple(map(step, reversed(part.split(">")))))
    return Pattern(tuple(chains), tuple(sizes), world)


@functools.lru_cache(maxsize=32)
def term_forms(world: World) -> tuple[re.Pattern[str], dict[str, tuple[str, ...]]]:
    """A pattern for the words that name terms, and the terms that each may name."""
    named: dict[str, dict[str, None]] = {}
    for term, attribute in world.attribute_of.items():
        forms = [*world.forms(term), f"{attribute}:{value_of(term)}"]
        if attribute == world.noun:
            forms += [plural for form in forms for plural in plurals(form)]
        for form in forms:
            named.setdefault(spaced(form), {})[term] = None
    longest_first = "|".join(map(re.escape, sorted(named, key=len, reverse=True)))
    return re.compile(rf"(?<!\w)({longest_first})(?!\w)"), {k: tuple(v) for k, v in named.items()}


def description(text: str, world: World = CLEVR) -> tuple[str, ...] | None:
    """The terms of a phrase such as "shiny cubes"; None if it has any other word, as all the words
    of an open world are.
    """
    if world.is_open:
        return None
    (pattern, named), text = term_forms(world), " ".join(spaced(text.lower()).split())
    if not (forms := pattern.findall(text)) or pattern.sub("", text).strip(" ,"):
        return None
    # A word of two attributes is the noun only at the end of the phrase.
    options = [
        [term for term in named[form] if world.attribute_of[term] != world.noun] or named[form]
        for form in forms[: min(len(forms) - 1, len(world.attributes))]
    ]
    readings = [
        terms
        for terms in itertools.product(*options, named[forms[-1]])
        if len({world.attribute_of[term] for term in terms}) == len(set(terms))
    ]
    if not readings or len(forms) > len(world.attributes) + 1:
        values = " and ".join(value_of(named[form][0]) for form in forms)
        raise InputError(f"no object can be {values}; give each separately")
    if len(readings := [each for each in readings if len(set(each)) == len(each)] or readings) > 1:
        spelt = (repr(" ".join(each)) for each in readings[:2])
        raise InputError(f"{text!r} could be {' or '.join(spelt)}; write one of those")
    return readings[0]


def descriptions_in(items: Iterable[tuple[str, ...] | str], world: World) -> list[tuple[str, ...]]:
    """Of some combinations of terms and some patterns."""
    return [
        terms
        for item in items
        for terms in (parse_pattern(item, world).descriptions if isinstance(item, str) else [item])
    ]


def _term(text: str, world: World) -> _Term:
    if not (text := text.strip()):
        raise InputError("a '>', '&' or '|' has nothing on one side")
    if terms := description(text, world):
        filters = ["remove", *(f"filter_{world.attribute_of[term]}" for term in terms)]
        return _Term(frozenset(filters), frozenset(terms), is_description=True)
    table, groups = operators_of(world), operator_groups(world)
    if (size := re.match(r"\w*", text)) and size[0] in SIZES and size[0] not in table:
        raise InputError(f"give the least {size[0]}, as in '{size[0]} >= 3', and join it with '&'")
    name, value = match.groups() if (match := _OPERATOR.fullmatch(text)) else ("", None)
    if not (operators := groups.get(name) or fnmatch.filter(table, name)):
        if world.is_open and re.fullmatch(r"[\w' -]+", text):
            words = frozenset(_WORD + word for word in spaced(text).split())
            return _Term(_describing(world), words)
        word = next((each for each in (name or text).split() if not description(each, world)), text)
        hint = did_you_mean(word, [*table, *groups, *term_forms(world)[1]])
        raise InputError(f"{text!r} is neither an operator nor a description{hint}")
    if value in (None, "", "*"):
        return _Term(frozenset(operators), frozenset())
    for each in filter(table.__contains__, operators):
        values = split_token(f"{each}[{value}]", world)[1]
        if table[each].is_open or set(values) <= set(table[each].values):
            return _Term(frozenset(operators), frozenset(values))
    raise InputError(f"{name} cannot take {value!r}")
