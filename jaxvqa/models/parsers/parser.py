"""From questions to programs, and with scenes to answers."""

import functools
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax

from jaxvqa.data.datasets import chunks
from jaxvqa.errors import InputError, first_few
from jaxvqa.models.parsers.architecture import Architecture, Candidate
from jaxvqa.models.parsers.families import architecture_for
from jaxvqa.models.photographs import FITTED
from jaxvqa.nn.own_networks import Code
from jaxvqa.nn.parameters import Params
from jaxvqa.nn.probes import check_probe
from jaxvqa.storage.files import PathLike
from jaxvqa.storage.weights import Weights, load_weights, shipped_parser
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.programs import Tokens, to_flat, to_nodes
from jaxvqa.symbolic.questions import Example, Prediction
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.loading import WorldSource, load_world

if TYPE_CHECKING:
    from jaxvqa.models.photographs.answering import Answerer

_WINDOW = 4096  # questions are sorted by length within a window
_WORDS_SHOWN = 20


class Parser:
    """A trained parser."""

    def __init__(
        self, architecture: Architecture, params: Params, fitted: Mapping[str, Any] | None = None
    ) -> None:
        """`fitted` is what training learned from photographs, if it had any."""
        self._architecture, self._params = architecture, jax.device_put(params)
        self._fitted = fitted

    @staticmethod
    def load(
        workdir: PathLike | None = None, code: Code = None, world: WorldSource = CLEVR
    ) -> "Parser":
        """The parser of a workdir or a weights file; by default, that which is shipped for `world`.

        A network of your own needs `code`: the file that defines it, or its class.
        """
        return Parser.from_weights(
            load_weights(workdir or shipped_parser(load_world(world).is_open)), code
        )

    @staticmethod
    def from_weights(weights: Weights, code: Code = None) -> "Parser":
        if (task := weights.config["task"]) != "parser":
            raise InputError(f"these are the weights of a {task.replace('_', ' ')}, not a parser")
        model = weights.config["model"]
        architecture = architecture_for(model, weights.metadata, weights.config.get("world"), code)
        if weights.probe:
            now = architecture.probe(weights.params, weights.probe)
            check_probe(weights.probe, now, model["network"])
        return Parser(architecture, weights.params, weights.metadata.get(FITTED))

    def parse(
        self, questions: Sequence[str], *, warn: bool = True, world: WorldSource | None = None
    ) -> list[Tokens]:
        """The likeliest flat program of each question. Warns of words that training never had.

        The shipped parser can read questions about another `world` than its own.
        """
        if isinstance(questions, str):
            raise TypeError("parse takes a list of questions")
        about = self._world(world)
        if warn:
            self._warn_of_unknown((text, about) for text in questions)
        return self._architecture.parse(self._params, questions, about)

    def predict(
        self, examples: Iterable[Example], *, warn: bool = True, doubt: bool = True
    ) -> Iterator[Prediction]:
        """Parses each example's question and runs the program on its scene.

        With `doubt`, a chart parser weighs its other readings too, and gives its `confidence` and
        `doubts`. An everyday parser then answers with the reading that best fits the scene.

        In GQA's world, an example with no scene is answered from its photograph. One that has
        nothing to answer from, but has a program to compare with, gets only a program.
        """
        for window in chunks(examples, _WINDOW):
            first = window[0]
            world = self._world(first.world if first.scene or first.world is not CLEVR else None)
            is_pictured = world.is_open and any(e.scene or e.image for e in window)
            if is_pictured or (not any(e.scene for e in window) and _has_programs(window)):
                texts = [example.question.text for example in window]
                parsed = self._architecture.unanswered(self._params, texts, world)
                yield from map(self.answerer.predict, window, parsed) if world.is_open else parsed
                continue
            asked = [(example.question.text, example.required_scene()) for example in window]
            if warn:
                self._warn_of_unknown((text, scene.world) for text, scene in asked)
            yield from self._architecture.predict(self._params, asked, doubt)

    @functools.cached_property
    def answerer(self) -> "Answerer":
        """Runs programs of GQA's world, on scene graphs and on photographs."""
        from jaxvqa.models.photographs.answering import Answerer  # which is slow to import

        return Answerer(self._fitted)

    def probability(
        self, question: str, program: Sequence[str], world: WorldSource | None = None
    ) -> float:
        """The chart parser's probability of a flat program, summed over its derivations.

        Programs that differ only in the order of commuting parts count as one.
        """
        about = self._world(world)
        flat = to_flat(to_nodes(program, about), about)
        return self._architecture.probability(self._params, question, about, flat)

    def candidates(
        self, question: str, derivations: int = 64, world: WorldSource | None = None
    ) -> list[Candidate]:
        """The distinct programs of the chart parser's best `derivations`, the likeliest first."""
        return self._architecture.candidates(
            self._params, question, self._world(world), derivations
        )

    def _world(self, given: WorldSource | None) -> World:
        own = self._architecture.world
        if (world := own if given is None else load_world(given)).is_open != own.is_open:
            raise InputError(
                f"this parser is for the world {own.name}, and cannot read questions about "
                f"{world.name}; to use the shipped one, pass --world={world.name} and no --workdir"
            )
        return world

    def _warn_of_unknown(self, questions: Iterable[tuple[str, World]]) -> None:
        if self._architecture.world.is_open:
            return
        texts = {self._architecture.restated(*question) for question in questions}
        if unknown := self._architecture.vocabulary.unknown(texts):
            named = first_few(list(map(repr, unknown)), _WORDS_SHOWN)
            warnings.warn(f"the parser has never seen {named}", stacklevel=3)


def _has_programs(examples: Iterable[Example]) -> bool:
    return any(example.question.program for example in examples)
