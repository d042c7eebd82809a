"""Replies that repeat the question as a statement: "There is no red cube" means no."""

import re

from jaxvqa.symbolic.clevr import CLEVR

_CLAUSE_ENDS = re.compile(r"[.,;:?!\n]|\b(?:but|so|because|since|therefore)\b")
_NEGATION = re.compile(r"\b(?:no|not|none|nothing|neither|zero|0|different)\b|n't\b")
_VERB = re.compile(r"\b(?:is|are|do|does|has|have|exists?|contains?|shows?)(?:n't)?\b|'s\b")
_EMPTY = re.compile(
    rf"\b(?:(?:in|within) )?(?:the|this) (?:image|picture|photo|scene)\b|{_VERB.pattern}"
    r"|\b(?:an?|the|any|some|there|that|which|it|they|i|you|can|see|and|as|from|of|one|indeed|also"
    r"|visible|present|(?:any|some|no)?things?|objects?|no|not|none|neither|zero|0)\b"
)
_THERE_IS = re.compile(r" ?there(?: is| are|'s) ")
_SAME_MEANING = {word: str(value) for word, value in CLEVR.answers.items()}
_SAME_MEANING |= {"different": "same", "nor": "or", "remain": "left", "remaining": "left"}


def content_words(clause: str) -> list[str]:
    """The words that say what a lower-case clause is about, each in one spelling."""
    singular = (word.removesuffix("s") for word in re.findall(r"\w+", _EMPTY.sub(" ", clause)))
    return [_SAME_MEANING.get(word, word) for word in singular]


def last_clause(question: str) -> str:
    return [c for c in ("?", *re.split(r"[.;?!\n]", question)) if c.strip()][-1]


def yes_or_no(text: str, question: str) -> str | None:
    """What the last clause says that affirms or denies just what a yes-or-no question asks."""
    asked, known = last_clause(question), set(content_words(question))
    for clause in reversed(_CLAUSE_ENDS.split(text)):
        said = content_words(clause)
        if said and set(said) <= known and _restates(said, content_words(asked)):
            denials = len(_NEGATION.findall(f"{clause} {asked}"))
        elif re.fullmatch(
            r" ?(?:there|it|they) (?:is|are|do|does)(?:n't| not)?(?: any| none)?", clause
        ):
            denials = len(_NEGATION.findall(clause))
        elif _THERE_IS.match(clause) and _describes_further(clause, asked):
            denials = 0
        else:
            continue
        return "no" if denials % 2 else "yes"
    return None


def _restates(said: list[str], asked: list[str]) -> bool:
    """Order matters in "more cubes than balls", but not between two things that are the same."""
    if "same" in asked and "than" not in asked:
        return set(asked) <= set(said)
    return bool(asked) and said[-len(asked) :] == asked


def _describes_further(clause: str, asked: str) -> bool:
    """A red cube exists if "there are two red cubes on the left"."""
    said, wanted = (f" {' '.join(content_words(each))} " for each in (clause, asked))
    return "there" in asked.split() and wanted in said and not _NEGATION.search(clause)
