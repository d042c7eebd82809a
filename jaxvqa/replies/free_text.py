"""Finds the answer that a model's free text states.

The first of `RULES` that applies decides. The true answer is never consulted.
"""

import functools
import html
import re
import unicodedata

from jaxvqa.replies.mentions import ANSWER_TYPES, PHRASE, THING, YES_NO, Wanted, find_mentions
from jaxvqa.replies.phrases import bare_phrase, phrase_in
from jaxvqa.replies.prose import conclusion, is_caveat

# `\boxed{3}`; "the answer is 3"; "3."; and, as a heuristic, where the reasoning ends.
WRAPPER, MARKER, ALONE, HEURISTIC = RULES = ("wrapper", "marker", "alone", "conclusion")
Statement = tuple[int | str | None, str]  # an answer, and the rule that found it

_THOUGHT = r"(?:think|thinking|thought|reasoning|analysis|scratchpad)"
_REPLY_STARTS = re.compile(
    rf"[<◁\[]/{_THOUGHT}[>▷\]]|\[/inst\]|\bassistant(?::|\n|final)|<\|channel\|>final",
    re.I,
)
_THOUGHT_STARTS = re.compile(rf"[<◁\[]{_THOUGHT}[>▷\]]", re.I)
_WRAPPERS = (
    re.compile(r"<(?:final_)?answer>((?:(?!<answer>).){0,2000}?)(?:</(?:final_)?answer>|$)", re.S),
    re.compile(r"\\(?:boxed|fbox) ?\{((?:[^{}]|\{[^{}]{0,200}\}){0,200})\}"),
    re.compile(r"<\|begin_of_box\|>(.{0,200}?)<\|end_of_box\|>", re.S),
    re.compile(r"""["'](?:final_)?answer["'] ?: ?("[^"]{0,2000}"|[^,}\n]{1,200})"""),
)
_MARKERS = (
    re.compile(
        r"\bfinal (?:answer|result|count|value|number)\b"
        r"(?: ?[:=\n-]|[^.:\n]{0,60}?\b(?:is|be)\b:?| )"
    ),
    re.compile(
        r"(?<!\bto )\banswer(?: ?[:=\n]| - |\b[^.:\n]{0,60}?(?<! there)\b(?:is|be)\b:?)|^a:", re.M
    ),
)
_MARKUP = re.compile(
    r"<\|[^<>]{0,40}\|>|</?[a-z_]{1,20}(?: ?/)?>|\\(?:text\w*|math\w+|boxed|mbox|left|right)\b"
    r"|\\[()\[\],;!]|[*`${}\"“”]|(?<![a-z\d])_+|_+(?![a-z\d])|^ ?[#>]+",
    re.M,
)
_LABEL = re.compile(r"\b(?:step|hop|object|item|image|option) #?\d+ ?(?:[:.)]|- )|\bstep \d+")
_LIST_NUMBER = re.compile(r"(?:^ ?|(?<=[.:] ))\(?(\d{1,2})[.)] (?=\S)", re.M)
_BULLET = re.compile(r"^ ?[-•+] ", re.M)
_QUOTING = re.compile(r"""(?:['"“]|\b(?:was|is|asks?|asked):? )$""")
NEXT_QUESTION = re.compile(r"\n ?(?:question|q|user|human):", re.I)
_PROMPT = re.compile(
    r"\b(?:how many|what|is there|are there)\b[^.?!\n]{0,300}\?"
    r"|(?:^|(?<=[.?] ))(?:please )?(?:answer|respond|reply) (?:the question |only )?"
    r"(?:with|using|in (?:an?|one)|yes or no)\b[^.:\n]{0,100}",
    re.M,
)
_REFUSAL = re.compile(
    r"(?:\b(?:cannot|can't|can not|unable to|not able to|not possible to|impossible to|no way to)"
    r" (?:\w+ ){0,2}?(?:see|view|tell|say|know|determin|answer|count|help|assist|provid|access"
    r"|analy|process|identif)|\b(?:don't|do not) (?:know|(?:see|have) (?:an?|the|any) "
    r"(?:image|picture))|\bno (?:image|picture)|\b(?:not enough|insufficient) information"
    r"|\b(?:need|provide|upload|share|attach|send|without) (?:\w+ ){1,3}(?:image|picture|photo))"
    r"(?:(?!\bbut\b|\bhowever\b)[^.\n])*"
)
_HARNESS_ERROR = re.compile(r"(?:traceback|failed to)\b")
_GIVES_UP = re.compile(
    r"\A\w*(?:error|exception)\b|:\Z"
    r"|\banswer(?: is)?:?\s(?:n/a|unknown|undetermined|cannot be|can't be)"
)
# In a refusal, all that follows a supposition rests on it, short of a closing "Answer: 3".
_SUPPOSITION = re.compile(
    r"\b(?:if|for example|for instance|suppos\w+|assum\w+|say|e\.g\.|please)[ ,]"
    r"(?:(?![.\n] ?(?:my answer|final answer|answer:)).)*",
    re.S,
)
# What may follow a value that opens a reply, for it to be the answer and not a sentence's subject.
_STANDS_ALONE = re.compile(rf"(?: {THING})? ?(?:$|[\n.!;:(]|, (?!\d)|- [a-z]|because|since)")
_OPENING = re.compile(r"[\s:=(\['-]*(?:(?:an?|only|just|exactly|about|probably|still) )?")
_SUM = re.compile(r"[^.,;(]*(?:=|->|\b(?:equals|leaves|makes|gives)\b)")
_CORRECTION = re.compile(r"\b(?:wait|actually|correction|on second thought)\b")
_PUNCTUATION = " \n.!,;:()[]'"
_DASHES = str.maketrans({"−": "-", "–": "-", "—": " - ", "’": "'"})
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\0-\b\x0e-\x1b\u200b\ufeff]")


def find_answer(text: str, wanted: str | None = "number", question: str = "") -> int | str | None:
    """The answer that `text` states, or None if it refuses, hedges or states none.

    Args:
      text: a model's reply.
      wanted: the type of answer that the question calls for: "number", "yes/no", "size",
        "color", "material" or "shape". With None, the answer is the stated text itself.
      question: what was asked, so that its words are not mistaken for the answer.
    """
    return find_statement(text, Wanted(wanted) if wanted else None, question)[0]


@functools.lru_cache(maxsize=1 << 14)
def find_statement(text: str, wanted: Wanted | None, question: str) -> Statement:
    """As `find_answer`, with the one of `RULES` that decided."""
    question = _normalise(question)
    text, rule = reply_proper(_normalise(text), question), None
    for wrapper in _WRAPPERS:
        # An empty or "..." wrapper is an echo of the prompt's instructions.
        if wrapped := [inner for inner in wrapper.findall(text) if re.search(r"\w", inner)]:
            text, rule = wrapped[-1], WRAPPER
    if _HARNESS_ERROR.match(text := _tidy(text, question)):
        return None, ALONE
    if _REFUSAL.search(text):
        text = _REFUSAL.sub("", _SUPPOSITION.sub("", text))
    passages = _marked_passages(text)
    stated = [*passages, text][0].split("\n")[0].strip(_PUNCTUATION)
    if wanted is None:
        return stated or None, rule or ALONE
    if wanted.type == PHRASE:
        return _phrase(
            [*passages, text][0], wanted, question, rule or (MARKER if passages else ALONE)
        )
    # A bare answer of another type is wrong, not unreadable.
    if (value := _bare_value(text, wanted, *map(Wanted, ANSWER_TYPES))) is not None:
        return value, rule or ALONE
    for passage in passages:
        if find_mentions(passage.split("\n")[0], *wanted):
            return _stated(passage, wanted, question, rule or MARKER)
    if _GIVES_UP.search(text):
        return None, ALONE
    if wanted.others and 0 < len(stated.split()) <= 2 and not find_mentions(text, *wanted):
        return stated, rule or ALONE  # a word that no question has for its answer
    return _stated(text, wanted, question, rule)


def reply_proper(text: str, question: str) -> str:
    """Without an echo of the prompt, and without thoughts: even unfinished, they are guesses."""
    return _THOUGHT_STARTS.split(_REPLY_STARTS.split(_after_prompt(text, question))[-1])[0]


@functools.lru_cache(maxsize=1 << 14)
def _normalise(text: str) -> str:
    text = unicodedata.normalize("NFKC", html.unescape(text)).translate(_DASHES).lower()
    return _squeeze(re.sub(r"\\n(?!eq?\b)|\r", "\n", _INVISIBLE.sub("", text)))


def _after_prompt(text: str, question: str) -> str:
    """A model that echoes its prompt begins to reply after the question."""
    before, echo, after = text.partition(question) if " " in question else (text, "", "")
    closes_a_short_reply = not after.strip(_PUNCTUATION) and "\n" not in before[:-1]
    quoted = closes_a_short_reply or _QUOTING.search(before[-40:])
    return after if echo and not quoted else text


def _squeeze(text: str) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def _tidy(text: str, question: str) -> str:
    """The text without markup, step numbers and echoes of the question."""
    text = _squeeze(_MARKUP.sub("", text.replace("\\rightarrow", "->")).replace(" | ", ": "))
    text = NEXT_QUESTION.split(text)[0]
    for sentence in re.findall(r"[^.?!\n]+[.?!]", question):
        words = re.findall(r"\w+", sentence)
        # Compiling a pattern for every question would take most of the time.
        if len(words) > 2 and all(word in text for word in words):
            text = re.sub(r"\b" + r"\W{1,3}".join(words) + r" ?(?:[.?!]|$)", ". ", text)
    text = _LABEL.sub(" ", _PROMPT.sub(" ", text))
    # "1. It is the cube." is an answer, unless "2." follows it.
    if {"1", "2"} <= set(_LIST_NUMBER.findall(text)):
        text = _LIST_NUMBER.sub("", text)
    return _squeeze(_BULLET.sub("", text)).lstrip(". \n")


def _marked_passages(text: str) -> list[str]:
    """What follows "final answer:" and the like, from the most binding to the least."""
    passages = []
    for marker in _MARKERS:
        ends = [match.end() for match in marker.finditer(text)][:-4:-1]
        ends.sort(key=lambda end: is_caveat(re.split(r"[.!?\n]", text[:end].rstrip())[-1]))
        passages += [text[end:].strip() for end in ends]
    return passages


def _bare_value(text: str, *types: Wanted) -> int | str | None:
    text = text.strip(_PUNCTUATION)
    if (text, text) in types[0].others:
        return text
    if len(text) >= 40:
        return None
    mentions = (each for wanted in types for each in find_mentions(text, *wanted))
    return next((m.value for m in mentions if m.end - m.start == len(text)), None)


def _phrase(text: str, wanted: Wanted, question: str, rule: str) -> Statement:
    opening = re.split(r"[.!\n]", text)[0].strip(_PUNCTUATION)
    if (named := bare_phrase(opening, wanted)) and not _CORRECTION.search(text):
        return named, rule
    return None if _GIVES_UP.search(text) else phrase_in(text, wanted, question), HEURISTIC


def _stated(text: str, wanted: Wanted, question: str, rule: str | None) -> Statement:
    """`rule` is the one that led to this passage, if any did."""
    lines, opening = text.split("\n"), _OPENING.match(text)
    for mention in find_mentions(lines[0][:80], *wanted)[:1]:
        if opening and mention.start <= opening.end() and not _CORRECTION.search(text):
            is_sum = _SUM.match(lines[0], mention.end)
            alone = wanted.type == YES_NO or _STANDS_ALONE.match(text, mention.end)
            if (rule == MARKER or alone) and not is_sum:
                return mention.value, rule or ALONE
    # A list of bare values is an inventory, and its last line is no conclusion.
    bare = [_bare_value(line, wanted) for line in lines[-2:]]
    if bare[0] is None and bare[-1] is not None:
        return bare[-1], rule or ALONE
    return conclusion(text, wanted, question), HEURISTIC
