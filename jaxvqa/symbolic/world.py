"""A world: what its objects can be, how they relate, and the words for both.

A *term* names one value or category of one attribute. It is the value itself, or "color:orange"
where another attribute or a relation has the same name.
"""

import dataclasses
import functools
import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from jaxvqa.errors import InputError, check_choice
from jaxvqa.symbolic.declarations import checked, spaced
from jaxvqa.symbolic.operators.definition import TYPES, Operator

NUMBER_WORDS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
# Answers that have one spelling in every world.
COMMON_ANSWERS: dict[str, int | str] = {"true": "yes", "false": "no"}
COMMON_ANSWERS |= {word: number for number, word in enumerate(NUMBER_WORDS)}
THING = "thing"  # said where a description has no noun
DATA = (
    *("attributes", "relations", "synonyms", "categories", "said_as", "spellings", "templates"),
    "shared_operators",
)

Kind = tuple[str, ...]  # a term for each attribute, or "" for one that the object lacks
Names = Mapping[str, Sequence[str]]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class World:
    """The vocabulary of some scenes and of the questions about them.

    Attributes:
        attributes: the values of each, in the order in which they are said. The last is the noun.
        relations: the keys of a scene's `relationships`.
        synonyms: further words for a value, a category or a relation.
        categories: the values of one attribute that a word stands for.
        said_as: the words for a value or a relation that is not said by its own name.
        spellings: forms that are read in files and replies, and that no question uses.
        templates: questions of this world's own, in CLEVR's template language.
        operators: operators of its own, by name.
        sample_fields: `(object, rng)` gives what else a sampled object has, such as its parts.
        check_fields: `(object)` raises an `InputError` if those fields of a read object are wrong.
        name: for messages and records.
        shared_operators: the only built-in operators that it has. By default it has them all.
    """

    attributes: Names
    relations: Sequence[str] = ()
    synonyms: Names = dataclasses.field(default_factory=dict)
    categories: Names = dataclasses.field(default_factory=dict)
    said_as: Mapping[str, str] = dataclasses.field(default_factory=dict)
    spellings: Names = dataclasses.field(default_factory=dict)
    templates: Sequence[Mapping[str, Any]] = ()
    operators: Mapping[str, Operator] = dataclasses.field(default_factory=dict)
    sample_fields: Callable[..., Mapping[str, Any]] | None = None
    check_fields: Callable[..., None] | None = None
    name: str = "world"
    shared_operators: Sequence[str] = ()

    def __post_init__(self) -> None:
        vars(self).update(checked({key: getattr(self, key) for key in (*DATA, "operators")}))

    def to_json(self) -> dict[str, Any]:
        """The world as a file declares it. Of its operators there is all but the code."""
        operators = {
            name: {k: v for k, v in vars(operator).items() if v and k != "apply"}
            for name, operator in self.operators.items()
        }
        record = {"name": self.name, **{key: getattr(self, key) for key in DATA}}
        return {key: value for key, value in (record | {"operators": operators}).items() if value}

    @staticmethod
    def from_json(record: Any, name: str = "world") -> "World":
        """Its own operators have their types, so programs can be read, but they fail if run."""
        if not isinstance(record, dict) or not record:
            raise InputError('expected {"attributes": {...}}')
        for key in record:
            check_choice("key", key, (*DATA, "name", "operators"))
        if "attributes" not in record:
            raise InputError("'attributes' is missing")
        try:
            operators = {
                key: Operator(**{"inputs": ()} | row, apply=functools.partial(without_code, key))
                for key, row in record.get("operators", {}).items()
            }
        except (AttributeError, TypeError):
            raise InputError("operators are code, so they need a world in a Python file") from None
        fields: Any = record | {"name": str(record.get("name", name)), "operators": operators}
        return World(**fields)

    @functools.cached_property
    def text(self) -> str:
        """`to_json` as text, in which nothing that stores it can reorder the attributes."""
        return json.dumps(self.to_json())

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, World) and self._identity == other._identity)

    def __hash__(self) -> int:
        return self._checksum

    def __repr__(self) -> str:
        return f"<World {self.name}>"

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return World, tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    @functools.cached_property
    def _identity(self) -> tuple[Any, ...]:
        code = [operator.apply for operator in self.operators.values()]
        return self.text, self.sample_fields, self.check_fields, *code

    @functools.cached_property
    def _checksum(self) -> int:
        return zlib.crc32(self.text.encode())

    @functools.cached_property
    def noun(self) -> str:
        return list(self.attributes)[-1]

    @functools.cached_property
    def open_operators(self) -> frozenset[str]:
        return frozenset(name for name, operator in self.operators.items() if operator.is_open)

    @property
    def is_open(self) -> bool:
        """Whether its objects may have any name, so that `attributes` lists only the usual ones."""
        return f"filter_{self.noun}" in self.open_operators

    def type_of(self, attribute: str) -> str:
        """The type of an attribute's values: its name, unless a built-in type has that."""
        return f"{attribute} value" if attribute in (*TYPES, "change", "answer") else attribute

    @functools.cached_property
    def terms(self) -> dict[str, dict[str, str]]:
        """For each attribute, the term of each of its values and then of its categories."""
        names = {attribute: list(values) for attribute, values in self.attributes.items()}
        for category, members in self.categories.items():
            owners = [a for a, values in self.attributes.items() if set(members) <= set(values)]
            names[owners[-1]].append(category)
        uses = Counter(name for each in (*names.values(), self.relations) for name in each)
        return {
            attribute: {name: name if uses[name] == 1 else f"{attribute}:{name}" for name in each}
            for attribute, each in names.items()
        }

    @functools.cached_property
    def attribute_of(self) -> dict[str, str]:
        """Of each term."""
        return {term: name for name, terms in self.terms.items() for term in terms.values()}

    @functools.cached_property
    def shares_values(self) -> bool:
        """Whether some term differs from its value."""
        return any(":" in term for term in self.attribute_of)

    @functools.cached_property
    def value_terms(self) -> dict[str, tuple[str, ...]]:
        """For each attribute, the terms of what an object can be, and so of no category."""
        return {a: tuple(self.terms[a][v] for v in values) for a, values in self.attributes.items()}

    @functools.cached_property
    def implied(self) -> dict[str, tuple[str, ...]]:
        """Each term, followed by the categories that hold it."""
        implied = {term: [term] for term in self.attribute_of}
        for attribute, terms in self.terms.items():
            for category in list(terms)[len(self.attributes[attribute]) :]:
                for member in self.categories[category]:
                    implied[terms[member]].append(terms[category])
        return {term: tuple(each) for term, each in implied.items()}

    def with_categories(self, terms: Iterable[str]) -> set[str]:
        """Those that are terms of this world, and the categories that hold them."""
        return {each for term in terms for each in self.implied.get(term, ())}

    @functools.cached_property
    def absent(self) -> dict[str, str]:
        """What is said where a description by the world's own filters lacks some type of value."""
        rows = self.operators.items()
        return {name.partition("filter_")[2]: row.absent for name, row in rows if row.absent}

    def words(self, name: str) -> tuple[str, ...]:
        """How questions say a term, a relation or an operator's value, the usual way first."""
        if (found := self._words.get(name)) is None:
            keys = self._keys(name)
            usual = next(filter(None, map(self.said_as.get, keys)), spaced(value_of(name)))
            others = [word for key in keys for word in self.synonyms.get(key, ())]
            thing = ["object"] if name == THING and name not in self.attribute_of else []
            found = self._words[name] = tuple(dict.fromkeys([usual, *thing, *others]))
        return found

    @functools.cached_property
    def _words(self) -> dict[str, tuple[str, ...]]:
        return {}

    def forms(self, name: str) -> tuple[str, ...]:
        """`words`, and every other spelling that is read as that name."""
        others = [word for key in self._keys(name) for word in self.spellings.get(key, ())]
        return tuple(dict.fromkeys([*self.words(name), spaced(value_of(name)), *others]))

    def _keys(self, name: str) -> tuple[str, ...]:
        """Under which the tables of words may list a name. A bare one is the relation's, if any."""
        value = value_of(name)
        return (name,) if value == name or value in self.relations else (name, value)

    def answer(self, value: str) -> int | str:
        """A value as answers spell it: as it is said, or as the number that it is."""
        said = self.said_as.get(value, value) if value not in self.relations else value
        return int(said) if said.isascii() and said.isdigit() else COMMON_ANSWERS.get(said, said)

    @functools.cached_property
    def answers(self) -> dict[str, int | str]:
        """The answer that each form stands for. A value's own name never stands for another."""
        own = [value for operator in self.operators.values() for value in operator.values]
        names = [*self.attribute_of, *own]
        found = {form: self.answer(value_of(n)) for n in reversed(names) for form in self.forms(n)}
        return found | {spaced(value): self.answer(value) for value in map(value_of, names)}


def without_code(operator: str, *_: Any) -> NoReturn:
    raise InputError(
        f"the operator {operator!r} is not one of jaxvqa's, and opening a file runs no code; pass "
        "the Python file that defines it as --world=FILE (in Python, world=FILE)"
    )


def value_of(term: str) -> str:
    return term.rpartition(":")[2]


def plurals(noun: str) -> tuple[str, ...]:
    """The regular English plural, and then the bare "s" that CLEVR's templates add."""
    if noun.endswith(("s", "x", "z", "ch", "sh")):
        return f"{noun}es", f"{noun}s"
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies", f"{noun}s"
    return (f"{noun}s",)
