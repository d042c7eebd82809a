"""Finds the answer that a model's free text states.

The clearest statement wins: a wrapper such as `\\boxed{}`, then "the answer is", then a value
that stands alone, then the conclusion of the reasoning. The true answer is never consulted.
"""

import html
import re
import unicodedata

from jaxvqa.evaluation.mentions import ANSWER_TYPES, THING, YES_NO, find_mentions
from jaxvqa.evaluation.prose import conclusion, is_caveat

_THOUGHT = r"(?:think|thinking|thought|reasoning|analysis|scratchpad)"
_REPLY_STARTS = re.compile(
    rf"[<◁\[]/{_THOUGHT}[>▷\]]|\[/inst\]|\bassistant(?::|\n|final)|<\|channel\|>final"
)
_THOUGHT_STARTS = re.compile(rf"[<◁\[]{_THOUGHT}[>▷\]]")
_WRAPPERS = (
    re.compile(r"<(?:final_)?answer>((?:(?!<answer>).){0,2000}?)(?:</(?:final_)?answer>|$)", re.S),
    re.compile(r"\\(?:boxed|fbox) ?\{((?:[^{}]|\{[^{}]{0,200}\}){0,200})\}"),
    re.compile(r"<\|begin_of_box\|>(.{0,200}?)<\|end_of_box\|>", re.S),
    re.compile(r"""["'](?:final_)?answer["'] ?: ?("[^"]{0,2000}"|[^,}\n]{1,200})"""),
)
_MARKERS = (
    re.compile(r"\bfinal (?:answer|result|count)\b(?: ?[:=\n-]|[^.:\n]{0,60}?\b(?:is|be)\b:?| )"),
    re.compile(
        r"(?<!\bto )\banswer(?: ?[:=\n]| - |\b[^.:\n]{0,60}?(?<! there)\b(?:is|be)\b:?)|^a:", re.M
    ),
)
_MARKUP = re.compile(
    r"<\|[^<>]{0,40}\|>|</?[a-z_]{1,20}(?: ?/)?>|\\(?:text\w*|math\w+|boxed|left|right)\b"
    r"|\\[()\[\],;!]|[*`${}\"“”]|(?<![a-z\d])_+|_+(?![a-z\d])|^ ?[#>]+",
    re.M,
)
_LABEL = re.compile(r"\b(?:step|hop|object|item|image|option) #?\d+ ?(?:[:.)]|- )|\bstep \d+")
_LIST_NUMBER = re.compile(r"(?:^ ?|(?<=[.:] ))\(?(\d{1,2})[.)] (?=\S)", re.M)
_BULLET = re.compile(r"^ ?[-•+] ", re.M)
_NEXT_QUESTION = re.compile(r"\n ?(?:question|q|user|human):")
_ASKING = re.compile(r"\b(?:how many|what|is there|are there)\b[^.?!\n]{0,300}\?")
_REFUSAL = re.compile(
    r"(?:\b(?:cannot|can't|can not|unable to|not able to|not possible to|impossible to|no way to)"
    r" (?:\w+ ){0,2}?(?:see|view|tell|say|know|determin|answer|count|help|assist|provid|access"
    r"|analy|process|identif)|\b(?:don't|do not) (?:know|(?:see|have) (?:an?|the|any) "
    r"(?:image|picture))|\bno (?:image|picture)|\b(?:not enough|insufficient) information)"
    r"(?:(?!\bbut\b|\bhowever\b)[^.\n])*"
)
_GIVES_UP = re.compile(
    r"\A\w*error\b|\banswer(?: is)?:?\s(?:n/a|unknown|undetermined|cannot be|can't be)"
)
_SUPPOSITION = re.compile(r"\b(?:if|for example|for instance|suppose|e\.g\.|please)[ ,][^.\n]*")
# What may follow a value that opens a reply, for it to be the answer and not a sentence's subject.
_STANDS_ALONE = re.compile(rf"(?: {THING})? ?(?:$|[\n.!;:(]|, (?!\d)|- [a-z]|because|since)")
_OPENING = re.compile(r"[\s:=(\['-]*(?:(?:an?|only|just|exactly|about|probably|still) )?")
_SUM = re.compile(r"[^.,;(]*(?:=|->|\b(?:equals|leaves|makes|gives)\b)")
_CORRECTION = re.compile(r"\b(?:wait|actually|correction|on second thought)\b")
_PUNCTUATION = " \n.!,;:()[]'"
_DASHES = str.maketrans({"−": "-", "–": "-", "—": " - ", "’": "'", "\u200b": "", "\ufeff": ""})


def find_answer(text: str, wanted: str | None = "number", question: str = "") -> int | str | None:
    """The answer that `text` states, or None if it refuses, hedges or states none.

    Args:
      text: a model's reply.
      wanted: the type of answer that the question calls for: "number", "yes/no", "size",
        "color", "material" or "shape". With None, the answer is the stated text itself.
      question: what was asked, so that its words are not mistaken for the answer.
    """
    text, question = _REPLY_STARTS.split(_normalise(text))[-1], _normalise(question)
    # A thought that was cut off holds guesses, but no answer.
    text = _THOUGHT_STARTS.split(text)[0]
    for wrapper in _WRAPPERS:
        # An empty or "..." wrapper is an echo of the prompt's instructions.
        if wrapped := [inner for inner in wrapper.findall(text) if re.search(r"\w", inner)]:
            text = wrapped[-1]
    text = _tidy(text, question)
    if wanted is None:
        return [*_marked_passages(text), text][0].split("\n")[0].strip(_PUNCTUATION) or None
    # A bare answer of another type is wrong, not unreadable.
    for each in (wanted, *ANSWER_TYPES):
        if (value := _bare_value(text, each)) is not None:
            return value
    for passage in _marked_passages(text):
        if find_mentions(passage.split("\n")[0], wanted):
            return _stated(passage, wanted, question, marked=True)
    return None if _GIVES_UP.search(text) else _stated(text, wanted, question, marked=False)


def _normalise(text: str) -> str:
    text = unicodedata.normalize("NFKC", html.unescape(text)).translate(_DASHES).lower()
    return _squeeze(re.sub(r"\\n(?!eq?\b)|\r", "\n", text))


def _squeeze(text: str) -> str:
    return re.sub(r" ?\n\s*", "\n", re.sub(r"[^\S\n]+", " ", text)).strip()


def _tidy(text: str, question: str) -> str:
    """The text without markup, step numbers and echoes of the question."""
    text = _squeeze(_MARKUP.sub("", text.replace("\\rightarrow", "->")).replace(" | ", ": "))
    text = _NEXT_QUESTION.split(text)[0]
    for sentence in re.findall(r"[^.?!\n]+[.?!]", question):
        words = re.findall(r"\w+", sentence)
        # Compiling a pattern for every question would take most of the time.
        if len(words) > 2 and all(word in text for word in words):
            text = re.sub(r"\b" + r"\W{1,3}".join(words) + r" ?(?:[.?!]|$)", ". ", text)
    text = _LABEL.sub(" ", _ASKING.sub(" ", text))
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


def _bare_value(text: str, wanted: str) -> int | str | None:
    text = text.strip(_PUNCTUATION)
    mentions = find_mentions(text, wanted) if len(text) < 40 else []
    if len(mentions) == 1 and (mentions[0].start, mentions[0].end) == (0, len(text)):
        return mentions[0].value
    return None


def _stated(text: str, wanted: str, question: str, *, marked: bool) -> int | str | None:
    if _REFUSAL.search(text):
        text = _SUPPOSITION.sub("", _REFUSAL.sub("", text))
    lines, opening = text.split("\n"), _OPENING.match(text)
    for mention in find_mentions(lines[0], wanted)[:1]:
        if opening and mention.start <= opening.end() and not _CORRECTION.search(text):
            is_sum = _SUM.match(lines[0], mention.end)
            alone = wanted == YES_NO or _STANDS_ALONE.match(text, mention.end)
            if (marked or alone) and not is_sum:
                return mention.value
    # A list of bare values is an inventory, and its last line is no conclusion.
    bare = [_bare_value(line, wanted) for line in lines[-2:]]
    if bare[0] is None and bare[-1] is not None:
        return bare[-1]
    return conclusion(text, wanted, question)
