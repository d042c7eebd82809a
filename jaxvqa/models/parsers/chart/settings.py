"""From a config to the chart parser's network."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from flax import nnx
from ml_collections import ConfigDict

from jaxvqa.config import check_at_least
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.chart.labels import all_tokens
from jaxvqa.models.parsers.chart.network import ChartNetwork

_RARE = 8  # to an everyday parser rarer words are unknown, so that it learns what to do with those


def network(words: int, model: Mapping[str, Any], seen: Mapping[str, Any], rngs: nnx.Rngs) -> Any:
    options = {key: model[key] for key in ("width", "layers", "reach", "dropout", "gap_cost")}
    options |= {"memory": model.get("memory", 0), "everyday": model.get("everyday", False)}
    return ChartNetwork(words, seen["operators"], **options, rngs=rngs)


def metadata(model: ConfigDict, counts: Counter[str]) -> dict[str, Any]:
    found = {"operators": all_tokens(model.max_number, model.get("everyday", False))}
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
