"""One record for each kind of parser. No other shared code asks which parser it has."""

import dataclasses
import functools
import json
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from flax import nnx
from ml_collections import ConfigDict

from jaxvqa.config import as_json
from jaxvqa.errors import check_choice
from jaxvqa.models.parsers.architecture import Architecture, MakeNetwork
from jaxvqa.models.parsers.chart import settings as chart
from jaxvqa.models.parsers.chart.architecture import ChartArchitecture
from jaxvqa.models.parsers.chart.objectives import ChartReinforce, ChartSupervised
from jaxvqa.models.parsers.lstm import LstmParser
from jaxvqa.models.parsers.objectives import MIN_ROWS, Reinforce, Supervised
from jaxvqa.models.parsers.pointer_lstm import PointerLstm
from jaxvqa.models.parsers.role_tagger.network import RoleTagger
from jaxvqa.nn.own_networks import Code, construct, network_in, options_of
from jaxvqa.nn.precision import fastest_dtype
from jaxvqa.symbolic.world import World
from jaxvqa.worlds.loading import stored_world

Json = Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class ParserFamily:
    network: MakeNetwork
    architecture: type[Architecture] = Architecture
    supervised: type[Supervised] = Supervised
    reinforce: type[Reinforce] = Reinforce
    check: Callable[[ConfigDict], None] = lambda config: None
    # What else a checkpoint keeps, from `config.model`, training's words and tokens, and the world.
    metadata: Callable[[ConfigDict, Counter[str], list[str], World], dict] = lambda *_: {}
    block_rows: int | None = None  # REINFORCE's, for a network that is slow to compile


def _lstm(words: int, model: Json, seen: Json, rngs: nnx.Rngs) -> LstmParser:
    sizes = (model["embedding"], model["width"], model["layers"])
    dtype = fastest_dtype(model.get("dtype", "float32"))
    network = PointerLstm if seen["world"].is_open else LstmParser
    return network(words, seen["tokens"], seen["longest_program"], *sizes, rngs, dtype)


def _own(words: int, model: Json, seen: Json, rngs: nnx.Rngs) -> Any:
    sizes = (words, tuple(seen["tokens"]), seen["longest_program"])
    return construct(model["network"], *sizes, options=options_of(model), rngs=rngs)


# By `config.model.name`.
_FAMILIES = {
    "lstm": ParserFamily(_lstm, block_rows=MIN_ROWS),
    "recursive": ParserFamily(
        lambda words, model, seen, rngs: RoleTagger(words, model["max_number"], rngs, seen["world"])
    ),
    "chart": ParserFamily(
        chart.network,
        ChartArchitecture,
        ChartSupervised,
        ChartReinforce,
        chart.check,
        chart.metadata,
    ),
}


def parser_family(model: Json) -> ParserFamily:
    if model.get("network"):
        return ParserFamily(_own)
    check_choice("parser", model["name"], _FAMILIES)
    return _FAMILIES[model["name"]]


def architecture_for(
    model: Json, metadata: Json, world: str | None = None, code: Code = None
) -> Architecture:
    """The same object for the same network, so that the seeds of a sweep trace it only once.

    `world` is as a checkpoint stores it. A parser needs its operators' types, and never their code.
    """
    description = json.dumps(as_json([model, metadata]), sort_keys=True)
    return _architecture(description, world, network_in(model, code))


@functools.lru_cache(maxsize=8)
def _architecture(description: str, world: str | None, network: type | None) -> Architecture:
    model, metadata = json.loads(description)
    model |= {"network": network} if network else {}
    family = parser_family(model)
    return family.architecture(family.network, model, metadata, stored_world(world))
