"""Converts GQA's `semantic` programs into those of its world.

Object ids go, and so does any filter that the question does not say. Each value takes the
question's own words for it, so that a parser can copy it: "couch" becomes "sofa".
"""

import dataclasses
import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from jaxvqa.data.vocabulary import open_words_of
from jaxvqa.errors import InputError
from jaxvqa.symbolic.declarations import snake_case, spaced
from jaxvqa.symbolic.programs import Node, Program, to_nodes
from jaxvqa.symbolic.trees import Tree, program_of_trees
from jaxvqa.worlds import wordnet
from jaxvqa.worlds.gqa import WORLD, likeness, words
from jaxvqa.worlds.wordnet import WordClass

MAX_STEPS = 100
_IDS = re.compile(r"\s*\([\d,\s-]*\)\s*$")
_MOST_WORDS = 5  # of a value
_NEVER_AT_AN_END = frozenset(
    ("a", "an", "the", "is", "are", "do", "does", "have", "has", "there", "see", "or", "and", "not")
)


@dataclasses.dataclass(eq=False)
class Call:
    operator: str
    inputs: tuple["Call", ...] = ()
    value: str = ""  # as GQA has it
    said: str = ""  # as the question has it, if it does
    at: int = 0  # the place of its first word

    def walk(self) -> Iterator["Call"]:
        yield self
        for each in self.inputs:
            yield from each.walk()


def convert(question: str, steps: Any) -> Program:
    tokens = program_of_trees([_tree(aligned(question, steps))], WORLD)
    return to_nodes(tokens, WORLD)


def aligned(question: str, steps: Any) -> Call:
    """The program, with the question's words for each value that it says."""
    if not isinstance(steps, list) or not 0 < len(steps) <= MAX_STEPS:
        raise InputError(f"'semantic' must be a list of 1 to {MAX_STEPS} steps")
    calls: list[Call] = []
    for number, step in enumerate(steps):
        try:
            operation, argument = step["operation"].strip(), _IDS.sub("", step["argument"])
            inputs = [calls[at] for at in map(abs, step["dependencies"])]
            argument = spaced(snake_case(argument)) if operation == "query" else argument
            calls.append(_call(operation, " ".join(argument.lower().split()), inputs))
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            cause = error if isinstance(error, InputError) else f"it is malformed: {step!r}"
            raise InputError(f"step {number} of 'semantic': {cause}") from None
        if sum(1 for _ in calls[-1].walk()) > 10 * MAX_STEPS:
            raise InputError(f"'semantic' has over {10 * MAX_STEPS} operators when written out")
    said = open_words_of(question)
    _name_what_is_asked_for(calls[-1], said)
    _align(said, [call for call in calls[-1].walk() if call.value])
    return calls[-1]


def _name_what_is_asked_for(program: Call, question: list[str]) -> None:
    """GQA only sometimes says that "where" asks for a place, and "who" for a person."""
    if (program.operator, program.value) == ("query", "name"):
        (item,), name = program.inputs, words.ASKED_BY.get(question[0])
        if name and not _filters(item.inputs[0])[0]:
            item.inputs = (_named(name, item.inputs[0]),)


def _call(operation: str, argument: str, inputs: list[Call]) -> Call:
    verb, _, attribute = operation.partition(" ")
    attribute, scene = spaced(snake_case(attribute)), Call("scene")
    match verb, attribute, inputs:
        case "select", "", _:
            return _named(argument, scene)
        case "filter", _, [objects]:
            return _filtered(argument, objects)
        case "relate", "", [objects]:
            return _related(argument, objects)
        case "exist", "", [objects]:
            return Call("exist", (objects,))
        case "query", "", [Call(value="scene")]:
            return Call("query", (_the(_named(argument, scene)),), "name")
        case "query", "", [objects]:
            attribute = "activity" if argument in words.DOING else argument
            return _valued("query", attribute, _the(objects))
        case "verify", "rel", [objects]:
            return Call("exist", (_verified_relation(argument, objects),))
        case "verify", _, [objects]:
            return Call("belongs", (_the(objects), _filtered(argument, scene)))
        case "choose", "rel", [objects]:
            name, relations, side = argument.split(",")
            ends = _the(_named(name, scene)), _the(objects)
            first, last = ends if side == "s" else ends[::-1]
            places = (_answer_for(each) for each in relations.split("|"))
            return Call("which_relation", (first, *_options(*places), last))
        case "choose", _, [objects]:
            return Call("which", (_the(objects), *_options(*argument.split("|"))))
        case "choose", _, [first, second] if attribute:
            return Call("compare", (_the(first), _the(second)), attribute)
        case "same" | "different", "", [objects]:
            name = "uniform" if verb == "same" else "varied"
            return Call(name, (objects,), "name" if argument == "type" else argument)
        case "same" | "different", _, [first, second] if attribute:
            name = "equal" if verb == "same" else "differ"
            return Call(name, (_the(first), _the(second)), attribute)
        case "common", "", [first, second]:
            return Call("common", (_the(first), _the(second)))
        case "and", "", [first, second]:
            return _both(first, second)
        case "or", "", [first, second]:
            return _either(first, second)
    raise InputError(f"unknown operation {operation!r}, with {len(inputs)} inputs")


def _the(objects: Call) -> Call:
    return Call("unique", (objects,))


def _valued(operator: str, value: str, *inputs: Call) -> Call:
    if not (plain := " ".join(re.sub(r"[][,_]", " ", value).split())):
        raise ValueError(value)
    return Call(operator, inputs, plain)


def _named(name: str, objects: Call) -> Call:
    return objects if name == "_" else _valued("filter_name", name, objects)


def _filtered(value: str, objects: Call) -> Call:
    if negated := re.fullmatch(r"not\((.*)\)", value):
        return _valued("filter_not", negated[1], objects)
    return _valued("filter_attr", value, objects)


def _options(first: str, second: str) -> tuple[Call, Call]:
    return _valued("option", first), _valued("option", second)


def _answer_for(relation: str) -> str:
    """GQA answers "left" for "to the left of"."""
    return next((word for word in ("left", "right", "front") if word in relation.split()), relation)


def _related(argument: str, objects: Call) -> Call:
    name, relation, side = argument.split(",")
    if relation.startswith("same "):
        return _named(name, _valued("same", relation.removeprefix("same "), _the(objects)))
    return _named(name, _valued("relate" if side == "s" else "converse", relation, _the(objects)))


def _verified_relation(argument: str, objects: Call) -> Call:
    """GQA starts from either end. Where it can, this starts from the subject, as the words do."""
    name, relation, side = argument.split(",")
    filters, source = _filters(objects)
    if side != "s" or source.operator != "scene":
        return _related(argument, objects)
    return _stacked(filters, _valued("converse", relation, _the(_named(name, Call("scene")))))


def _filters(objects: Call) -> tuple[list[Call], Call]:
    """The filters that a set ends in, and what they narrow."""
    found = []
    while objects.operator.startswith("filter_"):
        found.append(objects)
        (objects,) = objects.inputs
    return found, objects


def _stacked(filters: Sequence[Call], objects: Call) -> Call:
    for each in reversed(filters):
        objects = Call(each.operator, (objects,), each.value)
    return objects


def _key(call: Call) -> list[tuple[str, str]]:
    return [(each.operator, each.value) for each in call.walk()]


def _both(first: Call, second: Call) -> Call:
    """A question says once what its two halves share."""
    if first.operator == second.operator == "belongs":
        (one, quality), (other, second_quality) = first.inputs, second.inputs
        if _key(one) == _key(other):
            return Call("belongs", (one, _stacked(_filters(quality)[0], second_quality)))
        if _key(quality) == _key(second_quality):
            return Call("both_belong", (one, other, quality))
    return Call("both", (first, second))


def _either(first: Call, second: Call) -> Call:
    if not first.operator == second.operator == "exist":
        return Call("either", (first, second))
    halves = [_filters(each.inputs[0]) for each in (first, second)]
    keys = [{(each.operator, each.value) for each in filters} for filters, _ in halves]
    common = {key for key in keys[0] & keys[1] if key[0] != "filter_name"}
    rest = (
        _stacked([each for each in filters if (each.operator, each.value) not in common], source)
        for filters, source in halves
    )
    shared = [each for each in halves[0][0] if (each.operator, each.value) in common]
    return Call("exist", (_stacked(shared, Call("union", tuple(rest))),))


def _align(question: list[str], calls: list[Call]) -> None:
    """No word stands for two values. Exact matches choose first, and the longest of those."""
    free = [word[0].isalnum() for word in question]

    def spans() -> Iterator[tuple[int, int]]:
        for start in range(len(question)):
            for end in range(start + 1, min(start + _MOST_WORDS, len(question)) + 1):
                if not free[end - 1]:
                    break
                yield start, end

    def take(call: Call, start: int, end: int) -> None:
        call.said, call.at = " ".join(question[start:end]), start
        free[start:end] = [False] * (end - start)

    for call in sorted(calls, key=lambda call: -len(call.value.split())):
        value = call.value.split()
        for start in (at for at, word in enumerate(question) if word == value[0]):
            if question[start : (end := start + len(value))] == value and all(free[start:end]):
                take(call, start, end)
                break
    asked_for = {words.ASKED_BY.get(word) for word in question}
    for call in sorted(calls, key=lambda call: call.operator == "filter_name"):
        if not call.said and call.value not in asked_for and (fit := _FITS.get(call.operator)):
            scored = [
                (fit(call.value, " ".join(question[start:end])), start, end)
                for start, end in spans()
                if _NEVER_AT_AN_END.isdisjoint((question[start], question[end - 1]))
            ]
            best, start, end = max(scored, key=lambda each: each[0], default=(0, 0, 0))
            if best > 0:
                # Of "pepper shaker", a question may keep one word, and say "pepper grinder".
                is_begun = call.operator == "filter_name" and call.value.startswith(
                    f"{question[start]} "
                )
                is_cut = is_begun and best < likeness.FITS and free[end]
                take(call, start, end + is_cut)
        if not call.said and call.operator in ("relate", "converse") and "where" in question:
            call.value = words.SOMEWHERE
    for call in calls:  # GQA has "cone" for "traffic cone"
        may_grow = call.said and call.operator == "filter_name" and free[call.at - 1]
        if may_grow and _is_only_a_noun(question[call.at - 1]):
            take(call, call.at - 1, call.at + len(call.said.split()))


def _is_only_a_noun(word: str) -> bool:
    others = WordClass.ADJECTIVE | WordClass.MATERIAL | WordClass.COLOR | WordClass.PLURAL
    classes = wordnet.word_class(word)
    is_grammar = word in (*_NEVER_AT_AN_END, *words.PREPOSITIONS, *words.POINTING, *words.ASKED_BY)
    return WordClass.NOUN in classes and not classes & others and not is_grammar


def _spelt_alike(value: str, said: str) -> float:
    ratio = difflib.SequenceMatcher(None, value, said).ratio()
    return likeness.LOOSE * ratio if ratio > 0.8 and value[0] == said[0] else 0


def _name_fit(value: str, said: str) -> float:
    if value in ("this", "scene"):
        return float(said in (*words.POINTING, *words.WHOLE[words.WEATHER]))
    if said in words.POINTING or said in words.WHOLE[words.PLACE]:
        return 0
    fit = likeness.of_names(value, said)
    is_near = said in value.split() or (wordnet.senses(said) and fit >= likeness.NEAR / 100)
    if fit < likeness.FITS and not is_near:
        return _spelt_alike(value, said)
    return fit + bool(" " in said and wordnet.senses(said)) / 10


def _attribute_fit(value: str, said: str) -> float:
    if {value, said} <= set(words.MIDDLE):
        return likeness.SYNONYM
    fit = likeness.of_attributes(value, said)
    if " " not in said and value in said.split("-"):  # as in "turned-on"
        return likeness.LOOSE
    as_nouns = likeness.of_names(value, said) if said not in words.POINTING else 0
    return max(fit * (fit >= likeness.FITS), as_nouns * (as_nouns >= likeness.SYNONYM))


def _relation_fit(value: str, said: str) -> float:
    """Of spans that mean the same, that which has most of the value's own words, and no others."""
    fit = likeness.of_relations(value, said)
    if fit < likeness.FITS or said == words.SOMEWHERE:
        return 0
    return fit + difflib.SequenceMatcher(None, value, said).ratio() / 100


_FITS: dict[str, Callable[[str, str], float]] = {
    "filter_name": _name_fit,
    **dict.fromkeys(("filter_attr", "filter_not"), _attribute_fit),
    **dict.fromkeys(("relate", "converse"), _relation_fit),
    "option": lambda value, said: max(_name_fit(value, said), _attribute_fit(value, said)),
}


def _tree(call: Call, is_queried: bool = False) -> Tree:
    """Commuting inputs are in the order in which they are said."""
    inputs = list(call.inputs)
    if call.operator in ("union", "both", "equal", "differ", "common", "compare"):
        inputs.sort(key=_first_word)
    elif call.operator == "both_belong":
        inputs[:2] = sorted(inputs[:2], key=_first_word)
    elif call.operator in ("which", "which_relation"):
        inputs[1:3] = sorted(inputs[1:3], key=_first_word)
    is_unsaid = call.operator.startswith("filter_") and not call.said
    is_implied = call.operator == "filter_name" and call.value in words.ASKED_BY.values()
    if is_unsaid and is_queried and not is_implied and inputs[0].operator != "scene":
        return _tree(inputs[0], is_queried)
    is_queried = call.operator != "belongs" and (is_queried or call.operator != "exist")
    token = Node(call.operator, (), (call.said or call.value,) if call.value else ()).token
    return Tree(token, tuple(_tree(each, is_queried) for each in inputs))


def _first_word(call: Call) -> int:
    return min((each.at for each in call.walk() if each.said), default=0)
