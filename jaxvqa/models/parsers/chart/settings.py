"""From a config to the chart parser's network."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from flax import nnx
from ml_collections import ConfigDict

from jaxvqa.config import check_at_least
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.chart.labels import all_tokens
from jaxvqa.models.parsers.chart.network import ChartNetwork
from jaxvqa.models.parsers.chart.world_words import WorldWords
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.lexicon import lexicon
from jaxvqa.symbolic.world import World

_RARE = 8  # to an everyday parser rarer words are unknown, so that it learns what to do with those


def network(words: int, model: Mapping[str, Any], seen: Mapping[str, Any], rngs: nnx.Rngs) -> Any:
    options = {key: model[key] for key in ("width", "layers", "reach", "dropout", "gap_cost")}
    options |= {key: model[key] for key in ("memory", "checker", "everyday") if key in model}
    if _reads_world(model, world := seen["world"]):
        options["names"] = WorldWords(tuple(seen["words"]), tuple(seen["operators"]), world)
    return ChartNetwork(words, seen["operators"], **options, world=world, rngs=rngs)


def _reads_world(model: Mapping[str, Any], world: World) -> bool:
    is_listed = world is not CLEVR and not world.is_open
    return is_listed and model.get("world_words", True) and not model.get("everyday")


def metadata(
    model: ConfigDict, counts: Counter[str], tokens: Sequence[str], world: World
) -> dict[str, Any]:
    """`tokens` are training's. Those with an open value that no word says are learned anchors."""
    listed = all_tokens(model.max_number, model.get("everyday", False), world)
    learned = (token for token in tokens if token.partition("[")[0] in world.open_operators)
    found = {"operators": tuple(dict.fromkeys([*listed, *learned]))}
    if _reads_world(model, world):
        return found | {"words": sorted({*counts, *(entry.phrase for entry in lexicon(world))})}
    if model.get("everyday"):  # a typo is read as the most common word that is near it
        return found | {"words": [word for word, n in counts.most_common() if n >= _RARE]}
    return found


def check(config: ConfigDict) -> None:
    check_at_least(config, 1, "model.width")
    check_at_least(config, 0, "model.layers", "model.reach", "model.max_number")
    shares = config.supervised.scope_shares
    if len(shares) != 3 or min(shares) < 0 or not sum(shares):
        raise InputError(f"config.supervised.scope_shares must be three shares, not {shares}")
    if not 0 <= config.model.dropout < 1:
        raise InputError("config.model.dropout must be at least 0 and below 1")
