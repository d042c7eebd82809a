"""What training and inference ask of a parser's network."""

from collections.abc import Sequence
from typing import Protocol

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from jaxvqa.symbolic.programs import Tokens

Words = Int[Array, "batch words"]
Actions = Int[Array, "batch samples length"]  # zero is padding


class ParserNetwork(Protocol):
    """A policy whose actions spell a program. The first three methods run under `jax.jit`."""

    def decode(self, words: Words, key: jax.Array | None = None, samples: int = 1) -> Actions:
        """Sampled actions, or without a key the likeliest."""
        ...

    def log_probs(self, words: Words, actions: Actions) -> Float[Array, "batch samples"]: ...

    def target_log_probs(self, words: Words, targets: Array) -> Float[Array, " batch"]: ...

    def target(self, program: Tokens, words: int) -> np.ndarray:
        """A program in the form that `target_log_probs` takes, for a question of this length."""
        ...

    def program(self, actions: Sequence[int]) -> Tokens: ...
