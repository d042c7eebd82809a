"""Draws sentences with their programs from a grammar in text files.

A rule is a name and a colon, and then one indented line for each way to say it:

    place:
        3* (next to|beside) {it}            => {it} next_to
        [right] between {two}               => {two} between

`3*` is a weight, `(a|b)` a choice, `[a]` optional, and `{rule}` is that rule's wording before the
arrow and its program after it. A rule can be used twice as `{it}` and `{it2}`; one name used twice
repeats the same words. In a program, `<rule>` is that rule's words, as one value. Programs are
flat, so they join by standing side by side. With no arrow, the program is those of the rules, from
the last to the first: in "large red cube", each word filters what follows it. A later file may
define a rule anew, or give it more lines as `place +:`.
"""

import copy
import dataclasses
import itertools
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from jaxvqa.errors import InputError, located

_LINE = re.compile(r"\s+(?:(?P<weight>[\d.]+)\* )?(?P<words>.*?)\s*(?:=>\s*(?P<program>.*))?")
_HEADING = re.compile(r"([a-z_]+)( \+)?:")
_PIECE = re.compile(r"\{\w+\}|[][(|)]|[^][{(|)]+")
_SLOT = re.compile(r"\{(\w+)\}")
_QUOTED = re.compile(r"<(\w+)>")
_CLOSES = {"(": ")", "[": "]"}

Phrases = Sequence[tuple[str, str]]  # each some words and their program


@dataclasses.dataclass(frozen=True)
class _Slot:
    name: str

    @property
    def rule(self) -> str:
        return self.name.rstrip("0123456789")


# A wording is a sequence of pieces: text, slots, and choices among wordings.
_Wording = tuple["str | _Slot | list[_Wording]", ...]


@dataclasses.dataclass(frozen=True)
class _Way:
    weight: float
    wording: _Wording
    program: str | None


class SentenceGrammar:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._rules: dict[str, list[_Way]] = {}
        used: dict[str, str] = {}
        for path in paths:
            earlier = set(self._rules)
            for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
                with located(place := f"{path.name}, line {number}"):
                    used |= {_Slot(name).rule: place for name in self._read(line, earlier)}
        for rule in used.keys() - self._rules.keys():
            raise InputError(f"{used[rule]}: there is no rule {rule!r}")
        self._weigh()

    def adapted(
        self,
        replaced: Mapping[str, Phrases],
        added: Mapping[str, Phrases],
        dropped: re.Pattern[str],
    ) -> "SentenceGrammar":
        """A copy with other phrases for some rules, and more for others, that weigh as the rest do.

        Lines whose programs match `dropped` go, and so do those that need a rule with no line left.
        """
        rules = {
            rule: [way for way in ways if not dropped.search(way.program or "")]
            for rule, ways in self._rules.items()
        }
        rules |= {rule: [] for rule in replaced}
        for rule, phrases in {**replaced, **added}.items():
            total = sum(way.weight for way in rules[rule]) or 1
            rules[rule] += [_Way(total / len(phrases), (words,), said) for words, said in phrases]
        while empty := {rule for rule, ways in rules.items() if not ways}:
            rules = {
                rule: [way for way in ways if empty.isdisjoint(_rules_in(way.wording))]
                for rule, ways in rules.items()
                if ways
            }
        other = copy.copy(self)
        other._rules = rules
        other._weigh()
        return other

    def _weigh(self) -> None:
        self._weights = {
            rule: list(itertools.accumulate(way.weight for way in ways))
            for rule, ways in self._rules.items()
        }

    def _read(self, line: str, earlier: set[str]) -> list[str]:
        """Adds a line to the rules, and returns its slots. `earlier` files defined those rules."""
        if not (line := line.partition("#")[0].rstrip()):
            return []
        if heading := _HEADING.fullmatch(line):
            rule, extends = heading.groups()
            if rule in earlier or not (extends or rule in self._rules):
                earlier.discard(rule)
                ways = self._rules.pop(rule, [])  # lines go to the last rule
                self._rules[rule] = ways if extends else []
                return []
        if not (self._rules and (match := _LINE.fullmatch(line))):
            raise InputError("expected a new rule's name and a colon, or an indented line")
        slots = _SLOT.findall(match["words"])
        if unsaid := set(_SLOT.findall(match["program"] or "")) - set(slots):
            raise InputError(f"{{{min(unsaid)}}} is in the program but not in the words")
        wording = (_choices(iter(_PIECE.findall(match["words"])), None),)
        way = _Way(float(match["weight"] or 1), wording, match["program"])
        self._rules[next(reversed(self._rules))].append(way)
        return slots

    def sample(self, rule: str, rng: random.Random) -> tuple[str, str]:
        """Some words, and their program."""
        (way,) = rng.choices(self._rules[rule], cum_weights=self._weights[rule])
        said: dict[str, tuple[str, str]] = {}
        words = self._say(way.wording, said, rng)
        if way.program is None:
            return words, " ".join(program for _, program in reversed(said.values()) if program)
        program = _QUOTED.sub(lambda slot: "_".join(said[slot[1]][0].split()), way.program)
        return words, _SLOT.sub(lambda slot: said.get(slot[1], ("", ""))[1], program)

    def _say(self, wording: _Wording, said: dict[str, tuple[str, str]], rng: random.Random) -> str:
        parts = []
        for piece in wording:
            if isinstance(piece, _Slot):
                if piece.name not in said:
                    said[piece.name] = self.sample(piece.rule, rng)
                parts.append(said[piece.name][0])
            else:
                parts.append(
                    piece if isinstance(piece, str) else self._say(rng.choice(piece), said, rng)
                )
        return "".join(parts)


def _rules_in(wording: _Wording) -> Iterator[str]:
    for piece in wording:
        if isinstance(piece, _Slot):
            yield piece.rule
        elif isinstance(piece, list):
            yield from (rule for choice in piece for rule in _rules_in(choice))


def _choices(pieces: Iterator[str], closer: str | None) -> list[_Wording]:
    """The wordings up to a closing bracket, or to the end of the line."""
    choices: list[_Wording] = [()]
    for piece in pieces:
        if piece == closer:
            return [(choices,), ()] if closer == "]" else choices
        if piece in _CLOSES.values():
            raise InputError(f"a {piece} closes nothing")
        if piece == "|":
            choices.append(())
        elif piece in _CLOSES:
            choices[-1] += (_choices(pieces, _CLOSES[piece]),)
        else:
            choices[-1] += (_Slot(piece[1:-1]) if piece[0] == "{" else piece,)
    if closer:
        raise InputError(f"a {closer} is missing")
    return choices
