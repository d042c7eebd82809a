"""The largest sizes that a config may ask for. Past them, a run would only hang or crash."""

import math

from ml_collections import ConfigDict

from jaxvqa.config import check_at_least, flattened
from jaxvqa.errors import InputError

# By the last part of a key. Any other number may be up to `_ANY`.
LIMITS = {
    "seed": 2**32 - 1,
    "batch_size": 65_536,
    "samples": 1024,
    "max_number": 999,
    "text_positions": 4096,
    "epochs": 100_000,
    **dict.fromkeys(("width", "height", "embedding", "memory", "hidden_size"), 4096),
    **dict.fromkeys(("detector_widths", "inspector_widths", "image_size", "crops_per_image"), 4096),
    **dict.fromkeys(("intermediate_size", "projection_dim"), 16_384),
    **dict.fromkeys(("layers", "num_hidden_layers", "reach"), 64),
}
_ANY = 10**9


def check_limits(config: ConfigDict) -> None:
    """The options of a user's own network are its own business."""
    check_at_least(config, 1, "checkpoint_every")
    check_at_least(config, 0, "seed")
    own = "network" in config.get("model", {})
    for key, value in flattened(config).items():
        if key == "data.seed" or (own and key.startswith("model.")):
            continue
        most = LIMITS.get(key.rpartition(".")[2])
        for number in value if isinstance(value, tuple) else (value,):
            if isinstance(number, float) and math.isnan(number):
                raise InputError(f"config.{key} is not a number")
            limit = most or (_ANY if isinstance(number, int) else math.inf)
            if isinstance(number, int | float) and abs(number) > limit:
                raise InputError(f"config.{key} must be at most {limit:,}, not {number}")
