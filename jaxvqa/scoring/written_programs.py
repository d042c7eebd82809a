"""Finds the program in a reply, for a language model that is used as a parser."""

import json
import re
from typing import NamedTuple

from jaxvqa.data.files.questions import question_from_json
from jaxvqa.replies.free_text import NEXT_QUESTION, reply_proper
from jaxvqa.symbolic import programs
from jaxvqa.symbolic.errors import MalformedProgram, ProgramError
from jaxvqa.symbolic.executor import execute
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.questions import Answer
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import World

Run = list[re.Match[str]]  # of words that follow one another
_MAY_HOLD_ONE = re.compile(r"[_\[]|scene\W+(?:count|exist)")
_NODES = re.compile(r'\[\s*\{[^{}]{0,500}"(?:function|inputs)"')
_WORD = re.compile(r"\w+(?:\[[^\[\]\n]{0,200}\])?")
_BETWEEN_TOKENS = re.compile(r"""[\s,"'()]+""")
_MARKUP = re.compile(r"```\w*|</?\w+>|\bprogram\b|\W", re.I)


class WrittenProgram(NamedTuple):
    tokens: Tokens
    fault: str | None = None  # why a list of nodes has no tokens

    def run(self, scene: Scene) -> Answer:
        if self.fault:
            raise MalformedProgram(self.fault)
        return execute(self.tokens, scene)


def find_program(reply: str, question: str, world: World) -> tuple[WrittenProgram | None, str]:
    """The flat tokens or JSON nodes in a reply, if any, and the rest of the reply.

    A program with mistakes is found too, or `filter_colour[red]` would be read as "red".
    """
    if not _MAY_HOLD_ONE.search(reply):
        return None, reply
    text = NEXT_QUESTION.split(reply_proper(reply, question))[0]
    if nodes := _NODES.search(text):
        return _from_nodes(text, nodes.start(), world)
    if not (runs := [run for run in _runs(text, world) if _is_program(run, text, world)]):
        return None, reply
    # A model may correct itself, or go on to explain a piece of its program.
    whole = [run for run in runs if _is_well_formed(_tokens(run), world)]
    run = whole[-1] if whole else max(runs, key=len)
    return WrittenProgram(_tokens(run)), f"{text[: run[0].start()]}\n{text[run[-1].end() :]}"


def _tokens(run: Run) -> Tokens:
    bare = (re.sub(r"""["']|(?<=[\[,]) +| +(?=[\],])""", "", word[0]) for word in run)
    return tuple(token.replace(" ", "_") for token in bare)


def _is_program(run: Run, text: str, world: World) -> bool:
    if len(run) < 2 or not any(word[0].partition("[")[0] in operators_of(world) for word in run):
        return False
    # "The scene count is 3" is English, where "scene count" alone is a program.
    return any(_is_no_english(word[0], world) for word in run) or (
        len(text) < 200 and not _MARKUP.sub("", text[: run[0].start()] + text[run[-1].end() :])
    )


def _is_well_formed(tokens: Tokens, world: World) -> bool:
    try:
        programs.check(programs.to_nodes(tokens, world), world)
    except ProgramError:
        return False
    return True


def _from_nodes(text: str, start: int, world: World) -> tuple[WrittenProgram, str]:
    end = len(text)
    try:
        nodes, end = json.JSONDecoder().raw_decode(text, start)
        record = {"question": "?", "image_index": 0, "program": nodes}
        program = question_from_json(record, world=world).program or ()
        found = WrittenProgram(programs.to_flat(program, world))
    except (ValueError, RecursionError) as error:
        found = WrittenProgram((), str(error))
    return found, f"{text[:start]}\n{text[end:]}"


def _runs(text: str, world: World) -> list[Run]:
    """Each begins at an operator. It takes in any word on its line, so that none is skipped."""
    runs: list[Run] = []
    names, end = {*operators_of(world), "original", "hold"}, None
    for word in _WORD.finditer(text):
        is_token = word[0] in names or _is_no_english(word[0], world)
        gap = end and _BETWEEN_TOKENS.fullmatch(text, end, word.start())
        if gap and (is_token or ("\n" not in gap[0] and _has_begun(runs[-1], world))):
            runs[-1].append(word)
        elif is_token:
            runs.append([word])
        else:
            end = None
            continue
        end = word.end()
    return runs


def _has_begun(run: Run, world: World) -> bool:
    return len(run) > 1 and any(_is_no_english(word[0], world) for word in run[:4])


def _is_no_english(word: str, world: World) -> bool:
    """Whether a word has two of the three marks of a token, as "count" and "items[0]" do not."""
    name, has_values = word.partition("[")[0], word.endswith("]")
    return sum(["_" in name, has_values, name in operators_of(world)]) >= 2
