"""One attempt to fill in a template for a scene, by drawing its parameters node by node."""

import dataclasses
import functools
import random
from collections.abc import Collection
from operator import itemgetter
from typing import Any

from data_pipelines.questions import wording
from data_pipelines.questions.balance import Balance
from data_pipelines.questions.constraints import holds
from data_pipelines.questions.descriptions import Description, counted, descriptions_of
from data_pipelines.questions.templates import (
    CHOSEN,
    NUMBER,
    RELATION,
    Bindings,
    Expansion,
    Template,
    choices,
    expand,
)
from data_pipelines.scene_sampler import Combination
from jaxvqa.symbolic import executor, programs
from jaxvqa.symbolic.analysis import ablations
from jaxvqa.symbolic.analysis.patterns import descriptions_in, parse_pattern
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.errors import ProgramError
from jaxvqa.symbolic.operators.sets import Selection, indices
from jaxvqa.symbolic.operators.table import operators_of
from jaxvqa.symbolic.programs import Node, Program
from jaxvqa.symbolic.questions import Answer
from jaxvqa.symbolic.scenes import Scene
from jaxvqa.symbolic.world import value_of

# How often a description is drawn blindly and not from the scene, so that it may match nothing.
# The first rate gives the share of idle hops that CLEVR's own generator has.
_BLIND = {None: 0.25, "count": 0.3, "exist": 0.6, "unique": 0.0}
_MAX_NUMBER = 10
_node = functools.lru_cache(maxsize=1 << 14)(Node)  # a frozen dataclass is slow to make
_MOST_NAMED = 4  # attributes in one description, as in CLEVR


class Rejected(Exception):
    """The attempt broke a rule, which the message names."""


@dataclasses.dataclass(frozen=True)
class Rules:
    """What a split asks of its questions, beyond the constraints of their templates."""

    attributes: tuple[str, ...] = tuple(CLEVR.attributes)  # those that a question may mention
    synonyms: bool = True
    strict: bool = False  # dropping any hop or relation changes the answer, or leaves none
    # Combinations that are mentioned, or patterns that the program matches: none, and at least one.
    excluded: tuple[Combination | str, ...] = ()
    required: tuple[Combination | str, ...] = ()
    balanced: bool = False
    ordered: bool = False  # the hops in reverse give another answer

    @property
    def has_patterns(self) -> bool:
        return any(isinstance(each, str) for each in (*self.excluded, *self.required))


def instantiate(
    template: Template,
    scene: Scene,
    rules: Rules,
    rng: random.Random,
    balance: Balance | None = None,
) -> tuple[str, Program, Answer]:
    """A question's text, program and answer. Raises `Rejected` if this attempt fails."""
    attempt = _Attempt(template, scene, rules, rng)
    try:
        for node in template.nodes:
            attempt.add(node)
    except ProgramError as error:
        raise Rejected(f"the need for a single answer ({type(error).__name__})") from None
    program, answer = tuple(attempt.nodes), executor.as_answer(attempt.outputs[-1], scene.world)
    for constraint in template.constraints:
        if not holds(constraint, attempt.bindings, attempt.outputs, scene.world):
            raise Rejected(str(constraint))
    if rules.excluded or rules.required:

        def has(item: Combination | str) -> bool:
            if isinstance(item, str):
                return parse_pattern(item, scene.world).matches(program)
            return any(map(set(item).issubset, wording.mentions(template, attempt.bindings)))

        if any(map(has, rules.excluded)):
            raise Rejected(f"the rule never to mention {rules.excluded}")
        if rules.required and not any(map(has, rules.required)):
            raise Rejected(f"the rule always to mention {rules.required}")
    if rules.ordered and executor.try_execute(
        ablations.reversed_hops(program, scene.world), scene
    ) in (
        answer,
        None,
    ):
        raise Rejected("the rule that the order of the hops must matter")
    # Balance comes first where it can, being the cheaper check.
    unbalanced = f"balance, which needs another answer than {answer!r}"
    if balance and balance.has_enough(template.name, program[-1].operator, answer):
        raise Rejected(unbalanced)
    if rules.strict and (
        not attempt.hops_matter(answer) or ablations.needless_relations(program, scene, answer)
    ):
        raise Rejected("strictness")
    if balance and not balance.takes(template.name, program[-1].operator, answer):
        raise Rejected(unbalanced)
    return wording.realise(template, attempt.bindings, rng, rules.synonyms), program, answer


class _Attempt:
    def __init__(self, template: Template, scene: Scene, rules: Rules, rng: random.Random) -> None:
        self.template, self.scene, self.rules, self.rng = template, scene, rules, rng
        self.bindings: Bindings = {
            c.arguments[0]: "" for c in template.constraints if c.type == "NULL"
        }
        self.kinds, self.world, self.table = scene.kinds, scene.world, operators_of(scene.world)
        self.categorised = scene.world if scene.world.categories else None  # a key to caches
        self.nameable: set[str] = set()
        self.nodes: list[Node] = []
        # For each node of the template: its output, and the program's node that gives it.
        self.outputs: list[Any] = []
        self.places: list[int] = []
        # Strict splits: for each removal so far, the objects that no other one matches.
        self.witnesses: list[int] = []
        self.spared: list[int] = []  # and for each relation in one, the objects that it saves
        self.related: set[int] = set()  # the template's nodes that give a set which a relation cut
        self.removing = {n.inputs[1] for n in template.nodes if n.operator == "subtraction_set"}

    def add(self, node: Node) -> None:
        inputs = [self.outputs[source] for source in node.inputs]
        places = tuple(self.places[source] for source in node.inputs)
        keeps = node.operator == "intersect" and not self.related.isdisjoint(node.inputs)
        if node.operator == "relate" or keeps:
            self.related.add(len(self.outputs))
        if (expansion := self.template.expansions.get(node.operator)) is None:
            self._bind_values(node, inputs)
        elif expansion.is_own:
            self._bind_own_description(node, expansion, inputs[0])
        else:
            self._bind_description(node, inputs[0])
        for name, values in expand(node, self.template, self.bindings):
            self.nodes.append(_node(name, places, values))
            inputs = [self.table[name].apply(self.scene, *inputs, *values)]
            places = (len(self.nodes) - 1,)
        self.outputs.append(inputs[0])
        self.places.append(places[0])

    def hops_matter(self, answer: Answer) -> bool:
        program = tuple(self.nodes)
        if not (hops := programs.hop_positions(program, self.world)):
            return True
        only_removes = len(self.witnesses) == len(hops) and all(self.witnesses)
        if only_removes and program[-1] == Node("count", (hops[-1],)) and _chained(program, hops):
            return True
        return all(
            executor.try_execute(programs.without_hops(program, [hop]), self.scene) != answer
            for hop in hops
        )

    def _bind_values(self, node: Node, inputs: list[Any]) -> None:
        if node.operator == "choose" and not node.values:
            self.bindings[CHOSEN] = self._number(inputs[0].bounds()[0])
        for name in node.values:
            if name in self.bindings or not (kind := self.template.parameters.get(name)):
                continue
            if node.operator in self.world.operators:
                self.bindings[name] = self.rng.choice(list(self.table[node.operator].values))
            elif kind == NUMBER:
                adds = node.operator == "add_objects"
                self.bindings[name] = self._number(_MAX_NUMBER if adds else inputs[-1].bounds()[0])
            elif kind == RELATION or kind in self.rules.attributes:
                self.bindings[name] = self.rng.choice(choices(self.template, name))
            else:
                self.bindings[name] = ""

    def _number(self, most: int) -> str:
        return str(self.rng.randint(1, min(most, _MAX_NUMBER)) if most else 0)

    def _bind_description(self, node: Node, source: Selection) -> None:
        free: dict[str, str] = {}
        kinds, world = self.template.parameters, self.world
        relates = node.operator.startswith("relate_")
        for name in (
            sorted(node.values, key=lambda n: kinds[n] != RELATION) if relates else node.values
        ):
            kind = kinds[name]
            if kind == RELATION:
                relation = self.bindings.setdefault(name, self.rng.choice(world.relations))
                source = self.table["relate"].apply(self.scene, source, relation)
            elif name not in self.bindings and kind in self.rules.attributes:
                free[kind] = name
            elif value := self.bindings.setdefault(name, ""):
                source = source.having(self.scene, world.terms[kind][value])
        if not free:
            return
        named = self._few_of(free) if len(free) > _MOST_NAMED else free
        columns = tuple([at for at, kind in enumerate(world.attributes) if kind in named])
        needed = self.rules.strict and (relates or node.inputs[0] in self.related)
        terms = iter(self._draw(node.operator, source, columns, needed))
        for kind in world.attributes:
            if kind in free:
                term = next(terms) if kind in named else ""
                self.bindings[free[kind]] = value_of(term) if ":" in term else term

    def _few_of(self, free: Collection[str]) -> set[str]:
        """The noun, those that the split requires, and some others. One question keeps to them."""
        if not (self.nameable and self.nameable.issubset(free)):
            required = descriptions_in(self.rules.required, self.world)
            terms = self.rng.choice(required) if required else ()
            first = {self.world.noun, *(self.world.attribute_of[term] for term in terms)}
            kept, others = first.intersection(free), [kind for kind in free if kind not in first]
            self.nameable = kept.union(self.rng.sample(others, max(_MOST_NAMED - len(kept), 0)))
        return self.nameable

    def _bind_own_description(self, node: Node, expansion: Expansion, source: Any) -> None:
        """Only the world's filters know what they narrow, so values are tried until one leaves
        something. At least one is named.
        """
        kinds, free = self.template.parameters, []
        for name in node.values:
            kind, operator = kinds[name], self.table[expansion.filters[kinds[name]]]
            muted = kind in self.world.attributes and kind not in self.rules.attributes
            if name not in self.bindings and not muted:
                free.append((name, operator))
            if value := self.bindings.setdefault(name, ""):
                source = operator.apply(self.scene, source, value)
        for name, operator in self.rng.sample(free, self.rng.randint(min(1, len(free)), len(free))):
            values = self.rng.sample(list(operator.values), len(operator.values))
            if (
                expansion.last is None
                or "unique" in expansion.last
                or self.rng.random() > _BLIND[None]
            ):
                values = [next((v for v in values if operator.apply(self.scene, source, v)), "")]
            if not values[0]:
                raise Rejected(f"the need for something that fits {node.operator}")
            self.bindings[name], source = values[0], operator.apply(self.scene, source, values[0])

    def _draw(
        self, operator: str, source: Selection, columns: tuple[int, ...], needed: bool
    ) -> Description:
        """A term, or "", for each of those attributes. A bare `filter` names at least one.

        If the relation that gave `source` must be `needed`, something outside it fits too.
        """
        last, named = self.template.expansions[operator].last, operator == "filter"
        careful = self.rules.strict and len(self.outputs) in self.removing
        if needed and not careful:
            return self._draw_needing(source, columns, named, last)
        if not careful and self.rng.random() < _BLIND[last]:
            kind = tuple(map(self.rng.choice, self.world.value_terms.values()))
            descriptions = descriptions_of(kind, columns, named, self.categorised)
            return descriptions[0] if named else self.rng.choice(descriptions)
        # As in CLEVR's generator, a hop may name objects that an earlier hop removed.
        if careful:
            return self._draw_strict(list(indices(source.members)), source, columns, needed)
        pool = (1 << len(self.kinds)) - 1 if named else source.members
        counts = counted(self.kinds, pool, columns, named, self.categorised)
        options = (
            [d for d, count in counts.items() if count == 1] if last == "unique" else list(counts)
        )
        if not options:
            raise Rejected(f"the need for objects that fit {operator}")
        return self.rng.choice(options)

    def _draw_needing(
        self, source: Selection, columns: tuple[int, ...], named: bool, last: str | None
    ) -> Description:
        outside, inside = (
            counted(self.kinds, objects, columns, named, self.categorised)
            for objects in (source.present & ~source.members, source.members)
        )
        if last == "unique":
            options = [each for each in outside if inside.get(each) == 1]
        else:
            empty = last == "exist" or self.rng.random() < _BLIND[last]
            options = [each for each in outside if (each not in inside) == empty]
        if not options:
            raise Rejected("strictness")
        return self.rng.choice(options)

    def _draw_strict(
        self, pool: list[int], source: Selection, columns: tuple[int, ...], related: bool
    ) -> Description:
        """A removal that takes something, leaves every earlier one a witness, and leaves room."""
        kinds, said = self.kinds, itemgetter(*columns)
        later = sum(index > len(self.outputs) for index in self.removing)
        left = indices(source.present) if related else pool
        spare = len({said(kinds[i]) for i in left}) - later
        # Without a fair share for each removal, the first would be greedy and the answer zero.
        share = 1 + 2 * (spare - 1) / (later + 3)
        for _ in range(30 if pool else 0):
            options = descriptions_of(kinds[self.rng.choice(pool)], columns, True, self.categorised)
            if not options:
                continue  # it lacks every attribute that may be named
            description, matching = self.rng.choice(options), (1 << len(kinds)) - 1
            for term in filter(None, description):
                matching &= self.scene.objects_with[term]
            taken = matching & source.members
            saved = [matching & source.present & ~taken] if related else []
            matching &= ~sum(saved)
            width = len({said(kinds[i]) for i in indices(taken)})
            spared = [each & ~matching for each in self.spared] + saved
            if width <= share and all(spared) and all(each & ~matching for each in self.witnesses):
                self.spared = spared
                self.witnesses = [witness & ~matching for witness in self.witnesses] + [taken]
                return description
        raise Rejected("strictness")


def _chained(program: Program, hops: list[int]) -> bool:
    """Whether each hop works on the whole scene that the one before it left."""
    return [program[hop].inputs[0] for hop in hops] == [0, *hops[:-1]]
