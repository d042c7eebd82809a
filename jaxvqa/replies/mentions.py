"""The words of a text that could be an answer: numbers, yes and no, and attribute values."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.declarations import spaced
from jaxvqa.symbolic.world import NUMBER_WORDS, TENS, World, plurals, value_of

NUMBER, YES_NO = "number", "yes/no"
WORD = "word"  # of another world than CLEVR's, whose words then do not count
PHRASE = "phrase"  # of a world with an open vocabulary, where no word stands for another
ANSWER_TYPES = (NUMBER, YES_NO, *CLEVR.attributes)
Spellings = frozenset[tuple[str, int | str]]  # words, each with the answer that it stands for

_WORTH = dict(zip((*NUMBER_WORDS, *TENS), (*range(20), *range(20, 100, 10)), strict=True))

_NOUNS = [word for shape in CLEVR.attributes[CLEVR.noun] for word in CLEVR.words(shape)]
THING = rf"(?:object|thing|item|shape|{'|'.join(_NOUNS)})s?\b"
_NUMBER = re.compile(
    rf"""
    (?<![\w.#/])
    (?P<sign> (?<![\w)\]-])(?<!\d\ )- | negative\ | (?:(?<=^)|(?<=is\ )|(?<=:\ ))minus\ )?
    (?: (?P<digits>\d{{1,3}}(?:,\d{{3}}){{1,5}}|\d{{1,18}})
        (?: \.(?P<fraction>\d+) | ,0{{1,2}} )?
      | (?P<words> (?:{"|".join(TENS)})(?:[ -](?:{"|".join(NUMBER_WORDS[1:10])}))?
                 | {"|".join(NUMBER_WORDS)} )
      | (?P<none> none | nothing | (?:no|(?:not|\w+n't)\ any)(?=(?:\ [a-z-]+){{0,4}}?\ {THING}) )
      | (?P<single> a\ single | only\ the(?=(?:\ [a-z]+){{0,4}}?\ {THING}(?<!s)(?!,|\ and)) )
    )
    (?![\w%] | [./]\d | -(?:d|dimensional|sided)\b)
    """,
    re.VERBOSE | re.ASCII,  # Chinese and Japanese put no space round a number.
)
_PRONOUN_BEFORE = re.compile(
    r"\b(?:the|that|this|each|which|any|every|no|other|another|last|by|"
    rf"{'|'.join(CLEVR.answers)}) $"
)
_PRONOUN_AFTER = re.compile(r" (?:by one|at a time|another|can|could|might|must)\b")
# "No" answers a question when it stands alone, and not in "no cubes" or "no way to tell".
_YES_NO = re.compile(r"\b(?:(yes|true)\b|false\b|no\b(?! (?!there|it|the|they|because|or)[a-z]))")
_ASKS_FOR = {
    NUMBER: r"\bhow many\b|\bwhat (?:is the )?number\b",
    "size": r"\b(?:what|which)(?: is| are|'s)?(?: the| its)? size|\bhow (?:big|large)\b",
    "color": r"\b(?:what|which)(?: is| are|'s)?(?: the| its)? colou?r",
    "material": r"\b(?:what|which)(?: is| are|'s)?(?: the| its)? material|\bwhat\b.*made of\W*$",
    YES_NO: r"(?:^|[.;] )(?:is|are|do|does)\b(?!.*\bor\b)",
}
_CHOICE = re.compile(r",? ?(?:or|and/or|/) ?(?:maybe |possibly |perhaps |an? )?")
_RANGE = re.compile(r" ?[-+~] ?| to ")
_BOUND = re.compile(r"\b(?:at least|at most|(?:more|less|fewer) than|up to) $")
_OPEN_ENDED = re.compile(r" or (?:more|fewer|less)\b")
_DENIAL = re.compile(r"(?:\bnot|n't|\bnon|\brather than|\binstead of)[ -](?:an? |made of )?$")


class Mention(NamedTuple):
    """A value in a text. It is None where the text hedges, as in "3 or 4" or "at least 3"."""

    value: int | str | None
    start: int
    end: int


class Wanted(NamedTuple):
    """The values that could answer a question."""

    type: str  # one of `ANSWER_TYPES`, `WORD` or `PHRASE`
    others: Spellings = frozenset()  # of that type, from outside CLEVR


@functools.lru_cache(maxsize=4096)
def wanted_for(answer: int | str, world: World) -> Wanted | None:
    """The values that stand beside an answer in its world; None if it is none of the world's."""
    if world is CLEVR or answer_type(answer) in (NUMBER, YES_NO):
        return Wanted(known) if (known := answer_type(answer)) else None
    if world.is_open:
        return _phrases(world)
    groups = [*world.terms.values(), *(operator.values for operator in world.operators.values())]
    rivals = [group for group in groups if answer in map(world.answer, group)]
    names = [name for g in rivals for name in (g.values() if isinstance(g, dict) else g)]
    return Wanted(WORD, _spellings(names, world)) if names else None


@functools.lru_cache(maxsize=256)
def wanted_words(asked: str, world: World) -> Wanted:
    """The values that could answer a question whose wording calls for the `asked` type."""
    if world is CLEVR or asked in (NUMBER, YES_NO):
        return Wanted(asked)
    if world.is_open:
        return _phrases(world)
    attribute = asked if asked in world.attributes else world.noun
    return Wanted(WORD, _spellings(list(world.terms[attribute].values()), world))


@functools.lru_cache(maxsize=8)
def _phrases(world: World) -> Wanted:
    usual = (spaced(value) for values in world.attributes.values() for value in values)
    return Wanted(PHRASE, frozenset((each, each) for each in usual))


def _spellings(names: list[str], world: World) -> Spellings:
    """A category's word is no answer where it follows a value: "the truck, which is a car"."""
    values = [name for name in names if value_of(name) not in world.categories]
    forms = {form: world.answer(value_of(name)) for name in values for form in world.forms(name)}
    return frozenset(({plurals(form)[0]: each for form, each in forms.items()} | forms).items())


def answer_type(answer: int | str) -> str | None:
    """Which of `ANSWER_TYPES` an answer has; None for a word from outside CLEVR."""
    if isinstance(answer, int) or re.fullmatch(r"-?\d+\.\d+", answer):
        return NUMBER
    return YES_NO if answer in ("yes", "no") else CLEVR.attribute_of.get(answer)


def asked_type(question: str) -> str:
    """The type that a question's wording calls for. "shape" stands for any noun."""
    return next((t for t, cue in _ASKS_FOR.items() if re.search(cue, question.lower())), "shape")


def find_mentions(text: str, wanted: str, others: Spellings = frozenset()) -> list[Mention]:
    """The values of one answer type in a lower-case text, in order, except denied values."""
    mentions: list[Mention] = []
    for mention in _values(text, wanted, others):
        before = text[max(0, mention.start - 24) : mention.start]
        if _DENIAL.search(before):
            continue
        if mentions and _is_hedge(text, mentions[-1], mention):
            mention = Mention(None, mentions.pop().start, mention.end)
        elif _BOUND.search(before) or _OPEN_ENDED.match(text, mention.end):
            mention = mention._replace(value=None)
        mentions.append(mention)
    return mentions


def _values(text: str, wanted: str, others: Spellings) -> Iterator[Mention]:
    if wanted == NUMBER:
        return (Mention(_number(m), *m.span()) for m in _NUMBER.finditer(text) if not _pronoun(m))
    if wanted == YES_NO:
        return (Mention("yes" if m[1] else "no", *m.span()) for m in _YES_NO.finditer(text))
    pattern, answers = _words(wanted, others)
    return (Mention(answers[m[1]], *m.span()) for m in pattern.finditer(text))


@functools.lru_cache(maxsize=64)
def _words(attribute: str, others: Spellings) -> tuple[re.Pattern[str], dict[str, int | str]]:
    values = CLEVR.attributes.get(attribute, ())
    answers = {word: value for word, value in CLEVR.answers.items() if value in values}
    answers |= {form: each for word, each in others for form in (word, word.replace(" ", "_"))}
    longest_first = "|".join(map(re.escape, sorted(answers, key=len, reverse=True)))
    return re.compile(rf"\b({longest_first})s?(?!\w)"), answers


def _number(match: re.Match[str]) -> int | str:
    if match["digits"]:
        size = int(match["digits"].replace(",", ""))
    elif match["words"]:
        size = sum(_WORTH[word] for word in re.split("[ -]", match["words"]))
    else:
        size = 1 if match["single"] else 0
    if fraction := (match["fraction"] or "").rstrip("0"):
        # A stated answer, though never a right one; rounding would turn some into right ones.
        return f"{'-' if match['sign'] else ''}{size}.{fraction}"
    return -size if match["sign"] else size


def _pronoun(match: re.Match[str]) -> bool:
    """Whether this is the "one" of "the red one" or "one by one"."""
    before = match.string[max(0, match.start() - 16) : match.start()]
    return match[0] == "one" and bool(
        _PRONOUN_BEFORE.search(before) or _PRONOUN_AFTER.match(match.string, match.end())
    )


def _is_hedge(text: str, first: Mention, second: Mention) -> bool:
    """Whether two mentions are alternatives, the ends of a range, or a sum left undone."""
    if first.value == second.value and not _RANGE.fullmatch(text, first.end, second.start):
        return False
    gap, before = text[first.end : second.start], text[max(0, first.start - 8) : first.start]
    if gap == " and ":
        return before.endswith("between ")
    if gap == " to " and before.endswith("from "):
        return False
    return bool(_CHOICE.fullmatch(gap) or _RANGE.fullmatch(gap))
