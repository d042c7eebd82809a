"""The words of a text that could be an answer: numbers, yes and no, and attribute values."""

import dataclasses
import re
from collections.abc import Iterator

from jaxvqa.symbolic.world import ATTRIBUTE_OF, ATTRIBUTES

NUMBER, YES_NO = "number", "yes/no"
ANSWER_TYPES = (NUMBER, YES_NO, *ATTRIBUTES)

# CLEVR's synonyms and their other forms. A near miss such as "gold" or "teal" is not a synonym.
_VALUE_OF = {value: value for value in ATTRIBUTE_OF} | {
    "tiny": "small",
    "big": "large",
    "grey": "gray",
    "matte": "rubber",
    "metallic": "metal",
    "shiny": "metal",
    "block": "cube",
    "cubic": "cube",
    "cubical": "cube",
    "ball": "sphere",
    "spherical": "sphere",
    "cylindrical": "cylinder",
}
_UNITS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORTH = {word: worth for worth, word in enumerate(_UNITS)} | dict(
    zip(_TENS, range(20, 100, 10), strict=True)
)

THING = r"(?:object|thing|item|shape|cube|block|sphere|ball|cylinder)s?\b"
_NUMBER = re.compile(
    rf"""
    (?<![\w.#/])
    (?P<sign> (?<![\w)\]-])(?<!\d\ )- | negative\ | (?:(?<=^)|(?<=is\ )|(?<=:\ ))minus\ )?
    (?: (?P<digits>\d{{1,3}}(?:,\d{{3}}){{1,5}}|\d{{1,18}})
        (?: \.(?P<fraction>\d+) | ,0{{1,2}} )?
      | (?P<words> (?:{"|".join(_TENS)})(?:[ -](?:{"|".join(_UNITS[1:10])}))? | {"|".join(_UNITS)} )
      | (?P<none> none | nothing | (?:no|(?:not|\w+n't)\ any)(?=(?:\ [a-z-]+){{0,4}}?\ {THING}) )
      | (?P<single> a\ single | only\ the(?=(?:\ [a-z]+){{0,4}}?\ {THING}(?<!s)(?!,|\ and)) )
    )
    (?![\w%] | [./]\d | -(?:d|dimensional|sided)\b)
    """,
    re.VERBOSE | re.ASCII,  # Chinese and Japanese put no space round a number.
)
_PRONOUN_BEFORE = re.compile(
    rf"\b(?:the|that|this|each|which|any|every|no|other|another|last|by|{'|'.join(_VALUE_OF)}) $"
)
_PRONOUN_AFTER = re.compile(r" (?:by one|at a time|another|can|could|might|must)\b")
# "No" answers a question when it stands alone, and not in "no cubes" or "no way to tell".
_YES_NO = re.compile(r"\b(?:(yes|true)\b|false\b|no\b(?! (?!there|it|the|they|because|or)[a-z]))")
_ATTRIBUTE = re.compile(rf"\b({'|'.join(_VALUE_OF)})s?\b")
_CHOICE = re.compile(r",? ?(?:or|and/or|/) ?(?:maybe |possibly |perhaps |an? )?")
_RANGE = re.compile(r" ?[-+~] ?| to ")
_BOUND = re.compile(r"\b(?:at least|at most|(?:more|less|fewer) than|up to) $")
_OPEN_ENDED = re.compile(r" or (?:more|fewer|less)\b")
_DENIAL = re.compile(r"(?:\bnot|n't|\bnon|\brather than|\binstead of)[ -](?:an? |made of )?$")


@dataclasses.dataclass(frozen=True)
class Mention:
    """A value in a text. It is None where the text hedges, as in "3 or 4" or "at least 3"."""

    value: int | str | None
    start: int
    end: int


def answer_type(answer: int | str) -> str | None:
    """Which of `ANSWER_TYPES` an answer has; None for a word from outside CLEVR."""
    if isinstance(answer, int):
        return NUMBER
    return YES_NO if answer in ("yes", "no") else ATTRIBUTE_OF.get(answer)


def find_mentions(text: str, wanted: str) -> list[Mention]:
    """The values of one answer type in a lower-case text, in order, less those that it denies."""
    mentions: list[Mention] = []
    for mention in _values(text, wanted):
        before = text[max(0, mention.start - 24) : mention.start]
        if _DENIAL.search(before):
            continue
        if mentions and _is_hedge(text, mentions[-1], mention):
            mention = Mention(None, mentions.pop().start, mention.end)
        elif _BOUND.search(before) or _OPEN_ENDED.match(text, mention.end):
            mention = dataclasses.replace(mention, value=None)
        mentions.append(mention)
    return mentions


def _values(text: str, wanted: str) -> Iterator[Mention]:
    if wanted == NUMBER:
        for match in _NUMBER.finditer(text):
            if not _is_pronoun(match):
                yield Mention(_number(match), *match.span())
    elif wanted == YES_NO:
        for match in _YES_NO.finditer(text):
            yield Mention("yes" if match[1] else "no", *match.span())
    else:
        for match in _ATTRIBUTE.finditer(text):
            if ATTRIBUTE_OF[value := _VALUE_OF[match[1]]] == wanted:
                yield Mention(value, *match.span())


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


def _is_pronoun(match: re.Match[str]) -> bool:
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
