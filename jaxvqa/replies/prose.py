"""Which of the values in a passage of reasoning is its conclusion."""

import enum
import functools
import itertools
import re
from typing import NamedTuple

from jaxvqa.replies.mentions import NUMBER, THING, YES_NO, Mention, Spellings, Wanted, find_mentions
from jaxvqa.replies.statements import content_words, last_clause, yes_or_no

_WINDOW = 120  # characters that a cue may lie from its value; it keeps the search linear
_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\d)|(?<=:)\n(?=[^\n]{1,30}(?:\n|$)))+")
_CONCLUDES = re.compile(
    r"\W*(?:so|thus|therefore|hence|finally|overall|altogether|in (?:total|all|conclusion|summary)"
    r"|conclusion|actually|wait|correction)\b"
)
_FILLER = (
    r"(?:[ :\n]|\b(?:a|an|the|only|just|still|now|exactly|about|approximately|also|us|you|with"
    r"|total of|count of)\b)*$"
)
_CHANGE = r"(?:subtract|remov|add|tak(?:e|es|ing) away|exclud|eliminat)"
_OPERAND_BEFORE = re.compile(
    rf"(?:\b(?:{_CHANGE}(?!al\b)\w*|minus|plus|from|existing|original|initial"
    r"|out of|of (?:the|these|those))"
    rf"(?: (?:these|those|all|out|another))?{_FILLER}|[\w)] ?[+] ?$|[\w)] - $)"
)
_OPERAND_AFTER = re.compile(
    rf"(?: [a-z]+){{0,5}}? (?:to|be|is|are|was|were|being|been|gets?|got) {_CHANGE}"
    r"|(?: [a-z]+){0,4}(?: \([^()]*\))? ?(?:[-+] ?\d|minus|plus)"
)
_RESULT_BEFORE = re.compile(
    r"(?:\d[^=:]*=|->|→|\b(?:left with|leav(?:es?|ing)(?: behind)?|equals?|equal to|giv(?:es|ing)"
    r"|mak(?:es|ing)|yields?|gets?|results? in|resulting in|becomes?|ends? up with|means"
    r"|(?:remain|stay)s?(?: unchanged| the same)?,?(?: at)?|(?:minus|plus)\b[^:]*:"
    r"|(?:would|will|'d|'ll)(?: then| now| still)? (?:be|have)|(?:are|is|have) (?:now|still)"
    r"|(?:brings?|bringing|comes?|drops?|rises?|reduc\w+|increas\w+|decreas\w+)\b[^,;]{0,40} to"
    r"|(?:left|remaining|remains?|result|final|new total)\b[^,;:\d]{0,70}(?:\bis|\bare|[:=])))"
    + _FILLER
)
_RESULT_AFTER = re.compile(
    r"(?:(?: out)? of (?:[a-z]+ ){0,2}\d+)?"
    r"(?: (?!and |but |so |to |on |the left|the remaining)[a-z-]+){0,7}? "
    r"(?:left\b(?! of| side)|remain(?:s|ing)?\b(?! the same| unchanged))"
)
_TOTAL_BEFORE = re.compile(
    rf"\b(?:total|count|number)\b(?: of|[^,;:\d]{{0,60}}(?:\bis|[:=]))?{_FILLER}"
)
_TOTAL_AFTER = re.compile(r"(?: [a-z]+){0,5}? (?:in total|in all|altogether|total)\b")
_STATE_BEFORE = re.compile(
    rf"(?:\b(?:is|are|was|were|be|have|has|had|see|contains?|shows?|start\w*)|'s|=){_FILLER}"
)
_ITEMISES = re.compile(r"(?: [a-z]+){0,12}:(?!.*(?:=|\bleft\b|\bremain|\bleav))")
_PREDICATE_BEFORE = re.compile(
    r"(?<!there )(?:\b(?:is|are|be|looks|appears|has|made (?:out )?of|shaped like|colou?red)|'s|:)"
    r"(?: (?:an?|also|the colou?r))?(?: (?!(?:an?|the|[io]n|with|near|by) )[a-z]+,?){0,3}? $"
)
_NOUN_PHRASE = re.compile(r"(?: ?(?!(?:the|no|not|is|are)\b)[\w-]+\b,?){1,5}")
_PART_AFTER = re.compile(r" of (?:which|them|these|those)\b([^,;]*)")
_NOUN_AFTER = re.compile(rf"(?: (?!is |are |of )[a-z]+){{0,4}}? ({THING})")
_ASKED_NOUN = re.compile(rf"\b(?:how many|number of)(?: [a-z]+){{0,5}}? ({THING})")
_ASKS_FOR_CHANGE = re.compile(rf"\bhow many\b[^.?]* {_CHANGE}\w*\b(?<!ing)[^.?]* to ")
_GOAL_BEFORE = re.compile(rf"\bto (?:get|have|leave|reach|be left|end up){_FILLER}")
_AFTER_CHANGE = re.compile(
    rf"\b(?:(?:after|once|if|when|by)\b.* {_CHANGE}|after\b|without\b|excluding\b)"
)
_DIGRESSION = re.compile(r"(?:\bno|\bnot|n't)\b|\b(?:but|since|because|as)\b")
_CAVEAT = re.compile(r"\W*(?:(?:but|however|note)\W+(?:that )?)?(?:if|unless|had|otherwise)\b")
_LIST_GOES_ON = re.compile(rf"(?: [a-z]+){{0,4}}? {THING}(?:,|,? and|$) ?(?:\d|an? |one |two |$)")
_JOINS_PARTS = re.compile(rf"(?: [a-z]+){{0,4}}? {THING}(?:,|,? and) ")
_ANY_CHANGE = re.compile(rf"\b{_CHANGE}")


class _Role(enum.IntEnum):
    """What a sentence does with a value, from the least like an answer to the most."""

    OPERAND = 0  # "subtract 2"
    ASIDE = 1  # "(2 red, 1 blue)", or a count of something that was not asked about
    PLAIN = 2
    STATE = 3  # "there are 5"
    TOTAL = 4  # "5 in total"
    RESULT = 5  # "which leaves 3", "the cube is red"


class _Claim(NamedTuple):
    """The value that one sentence puts forward."""

    value: int | str | None
    role: _Role
    sentence: str


class _Asked(NamedTuple):
    """All that the rules need to know of the question."""

    wanted: Wanted
    values: tuple  # those of the wanted attribute by which it picks out objects
    words: frozenset[str]  # of its last clause
    for_change: bool
    shape: tuple | None  # that it counts: () for any; None if no count


def conclusion(text: str, wanted: Wanted, question: str) -> int | str | None:
    """The value that a lower-case passage arrives at, or None if it commits to none."""
    if wanted.type == YES_NO and not find_mentions(text, YES_NO):
        return yes_or_no(text, question)
    words = frozenset(content_words(last_clause(question)))
    named = () if wanted.type == NUMBER or "or" in words else _values(question, *wanted)
    shape = _values(noun[1], "shape") if (noun := _ASKED_NOUN.search(question)) else None
    asked = _Asked(wanted, named, words, bool(_ASKS_FOR_CHANGE.search(question)), shape)
    claims: list[_Claim] = []
    for claim in filter(None, (_claim(sentence, asked) for sentence in _SENTENCE.findall(text))):
        if not (is_caveat(claim.sentence) and claims and claims[-1].role == _Role.RESULT):
            claims.append(claim)
    if not claims:
        return None
    best = max(claim.role for claim in claims)
    # "So there are 3" ends the reasoning, unless more results follow it.
    for claim in reversed(claims):
        if _CONCLUDES.match(claim.sentence) and claim.role >= min(best, _Role.STATE):
            return claim.value
        if claim.role == _Role.RESULT and wanted.type == NUMBER:
            break
    values = [claim.value for claim in claims if claim.role == best]
    if best >= _Role.STATE:
        return values[0 if best == _Role.STATE or _leads_with_result(claims, wanted.type) else -1]
    # With no cue to choose by, several values are a description, not an answer.
    return values[0] if len(set(values)) == 1 and len(values) == len(claims) else None


def is_caveat(sentence: str) -> bool:
    """Whether a sentence only qualifies a result: "If brown counts as red, there would be 3"."""
    return bool(_CAVEAT.match(sentence)) and not _ANY_CHANGE.search(sentence)


def _leads_with_result(claims: list[_Claim], wanted: str) -> bool:
    """Whether the answer comes first, so that later results are steps in its explanation."""
    first, *later = claims
    # An explanation starts over from the scene; a next step would go on from the result.
    restarts = bool(later) and _Role.STATE <= later[0].role < _Role.RESULT
    explained = restarts and not _ANY_CHANGE.search(first.sentence)
    return first.role == _Role.RESULT and (wanted != NUMBER or explained)


@functools.lru_cache(maxsize=1 << 14)
def _claim(sentence: str, asked: _Asked) -> _Claim | None:
    roles = []
    for mention in find_mentions(sentence, *asked.wanted):
        roles.append((_role(sentence, mention, asked), mention))
        # "There are 3 left: 1 cube and 2 balls" goes on only to break its answer down.
        if roles[-1][0] >= _Role.STATE and _ITEMISES.match(sentence, mention.end):
            break
    if (role := max((role for role, _ in roles), default=_Role.OPERAND)) == _Role.OPERAND:
        return None
    values = [mention.value for other, mention in roles if other == role]
    if role == _Role.PLAIN and len(set(values)) > 1:
        return _Claim(None, role, sentence)
    if role == _Role.RESULT and asked.wanted.type == NUMBER and _lists_parts(sentence, roles):
        last_role, last = roles[-1]
        return _Claim(last.value if last_role == _Role.TOTAL else None, _Role.TOTAL, sentence)
    return _Claim(values[-1 if role >= _Role.TOTAL else 0], role, sentence)


def _lists_parts(sentence: str, roles: list[tuple[_Role, Mention]]) -> bool:
    """Whether a result is "1 cube and 2 balls", which leaves the adding up to the reader."""
    at = max(place for place, (role, _) in enumerate(roles) if role == _Role.RESULT)
    last = roles[at][1]
    for (role, first), (next_role, second) in itertools.pairwise(roles[max(at - 1, 0) : at + 2]):
        gap = sentence[first.end : second.start]
        if _JOINS_PARTS.fullmatch(gap) and find_mentions(gap, "shape"):
            # A count of something that was not asked about is no part of the answer.
            return min(role, next_role) > _Role.ASIDE
    part = _LIST_GOES_ON.match(sentence, last.end)
    if not part or not find_mentions(part[0], "shape"):
        return False
    return part.end() < len(sentence) or sentence[: last.start].endswith("are:\n")


def _role(sentence: str, mention: Mention, asked: _Asked) -> _Role:
    before = sentence[max(0, mention.start - _WINDOW) : mention.start]
    after = sentence[mention.end : mention.end + _WINDOW]
    if asked.wanted.type == YES_NO:
        return _Role.PLAIN
    if before.rfind("(") > before.rfind(")") and not before.rstrip().endswith("="):
        return _Role.ASIDE
    if asked.wanted.type == NUMBER:
        return _number_role(before, mention, after, asked)
    # "The cube behind the red ball is blue": the question's own words pick out an object.
    repeated = mention.value in asked.values and not _NOUN_PHRASE.fullmatch(sentence)
    if _PREDICATE_BEFORE.search(before):
        restates = repeated and not re.search(rf"\b(?:also|{mention.value})\b", before)
        return _Role.STATE if restates else _Role.RESULT
    return _Role.OPERAND if repeated else _Role.PLAIN


def _number_role(before: str, mention: Mention, after: str, asked: _Asked) -> _Role:
    operand = _OPERAND_BEFORE.search(before) or _OPERAND_AFTER.match(after)
    if asked.for_change:
        # "How many must be subtracted to get 2?" turns the roles round.
        if re.search(rf"(?:\b{_CHANGE}\w*|=){_FILLER}", before) or (
            _OPERAND_AFTER.match(after) and re.match(rf"[ a-z]* {_CHANGE}", after)
        ):
            return _Role.RESULT
        if operand or _GOAL_BEFORE.search(before) or _RESULT_BEFORE.search(before):
            return _Role.OPERAND
        return _Role.PLAIN
    if operand and not before.rstrip().endswith("="):
        return _Role.OPERAND
    # "2 of which are red" is a result only if red things were asked for.
    if part := _PART_AFTER.match(after):
        return _Role.RESULT if asked.words >= set(content_words(part[1])) else _Role.ASIDE
    # "2 cubes are left" may say how many objects are left; "no cubes are left" does not.
    shape = _values(noun[1], "shape") if (noun := _NOUN_AFTER.match(after)) else ()
    if shape and asked.shape not in (shape, None) and (asked.shape or mention.value == 0):
        return _Role.ASIDE
    if _RESULT_BEFORE.search(before) or _RESULT_AFTER.match(after):
        return _Role.RESULT
    stated, change = _STATE_BEFORE.search(before), _AFTER_CHANGE.search(before)
    if stated and change and not _DIGRESSION.search(before, change.end()):
        return _Role.RESULT
    if _TOTAL_BEFORE.search(before) or _TOTAL_AFTER.match(after):
        return _Role.TOTAL
    return _Role.STATE if stated else _Role.PLAIN


def _values(text: str, wanted: str, others: Spellings = frozenset()) -> tuple:
    return tuple(mention.value for mention in find_mentions(text, wanted, others))
