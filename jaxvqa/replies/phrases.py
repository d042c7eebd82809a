"""The answer in a reply where any phrase may be one, as in GQA."""

import re

from jaxvqa.replies.mentions import Mention, Wanted, asked_type, find_mentions

_ARTICLE = re.compile(r"^(?:an?|the) (?=\w)")
_NAME = re.compile(r"[\w'-]+(?: [\w'-]+){0,2}")
_GRAMMAR = re.compile(
    r"\b(?:an?|the|is|are|it|its|they|i|he|she|on|in|at|to|of|or|not|no|maybe|probably|sorry)\b(?!-)"
)
_PREAMBLE = re.compile(
    r"\b(?:in|on|from) (?:the|this) (?:image|picture|photo\w*)\b|\b(?:i|we|you) can\b|\bcan be\b"
    r"|\b(?:looks?|looking) like\b|\b(?:the|this) (?:image|picture|photo\w*) shows\b"
)
_SIDE = re.compile(r"\b(left|right|top|bottom)(?:[ -]hand)? (?:side|part|half)\b")
_IS = re.compile(r"(?:\bis|\bare|'s) (?:an? |the )?$")
_CONCLUDES = re.compile(r"\W*(?:so|thus|therefore|hence|actually)\b")
_LISTS = re.compile(r",? (?:and |or |maybe |perhaps )*(?:an? |the )?")
_OR = re.compile(r"\bor\b")
_ASKS_HOW = re.compile(r"\bhow\b|\bwhat\b.*\b(?:shape|pattern|made of)\b")


def bare_phrase(text: str, wanted: Wanted) -> str | None:
    """A reply that only names something counts to the letter: "light blue" is not "blue"."""
    name = _ARTICLE.sub("", text)
    if (name, name) in wanted.others:
        return name
    is_plain = _NAME.fullmatch(name) and not _GRAMMAR.search(name)
    # "A black laptop" is said in a sentence's way, and may be a laptop.
    return name if is_plain and (name == text or " " not in name) else None


def phrase_in(text: str, wanted: Wanted, question: str) -> int | str | None:
    """What the concluding sentence, or else the first that names anything, puts forward."""
    sentences = re.split(r"[.!?\n]", _SIDE.sub(r"\1", _PREAMBLE.sub(" ", text)))
    options = _options(_SIDE.sub(r"\1", question), wanted)
    for sentence in [*filter(_CONCLUDES.match, reversed(sentences)), *sentences]:
        mentions = find_mentions(sentence, *wanted)
        found = [each for each in mentions if each.value in options]
        if found := found or _new(sentence, mentions, question):
            is_list = len(found) > 1 and _LISTS.fullmatch(sentence, found[0].end, found[1].start)
            return None if is_list else found[0].value
    # "How clean is the plate?" has its own answer among its words.
    last = find_mentions(first := sentences[0], *wanted)[-1:]
    return next(
        (m.value for m in last if m.end == len(first) and _IS.search(first, 0, m.start)), None
    )


def _options(question: str, wanted: Wanted) -> set[int | str | None]:
    """The phrases on either side of the question's "or"."""
    *before, after = (find_mentions(part, *wanted) for part in _OR.split(question))
    return {each.value for each in [*before[-1][-1:], *after[:1]]} if before else set()


def _new(sentence: str, mentions: list[Mention], question: str) -> list[Mention]:
    """Those that the question does not say: its adjectives if it asks for one, else its nouns."""
    said = {word.removesuffix("s") for word in re.findall(r"\w+", question)}

    def is_new(mention: Mention) -> bool:
        words = re.findall(r"\w+", sentence[mention.start : mention.end])
        return not said.issuperset(word.removesuffix("s") for word in words)

    mentions = [each for each in mentions if not _GRAMMAR.fullmatch(str(each.value))]  # as is "on"
    starts, new = {each.start for each in mentions}, list(filter(is_new, mentions))
    adjectives = [each for each in new if each.end + 1 in starts]
    nouns = [each for each in new if each not in adjectives]
    if asked_type(question) in ("size", "color", "material") or _ASKS_HOW.search(question):
        # In "the man's pants are black", what follows the verb is the answer.
        verb = re.search(r"\b(?:is|are)\b|$", sentence)
        said_of = [each for each in new if verb and each.start > verb.start()]
        return said_of or adjectives or nouns
    # A bare run of names is a list of guesses, and no noun has so many adjectives.
    return [] if len(adjectives) > 3 else nouns or adjectives
