"""The role tagger: it learns each word's role, and `rule.py` does the rest."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxvqa.data.vocabulary import PADDING, UNKNOWN
from jaxvqa.errors import InputError
from jaxvqa.models.parsers.network import Actions, Words
from jaxvqa.models.parsers.role_tagger import automaton, rule
from jaxvqa.symbolic.clevr import CLEVR
from jaxvqa.symbolic.programs import Tokens
from jaxvqa.symbolic.world import World

_END, _NOTHING = 0, 1
# The log-probability that a tagging loses for each word that names an operation. Of two taggings
# that give the same program, the one that leaves more words out of it is preferred.
_OPERATION_COST = 0.1


class RoleTagger(nnx.Module):
    """A `ParserNetwork` whose actions are roles, one for each word."""

    def __init__(
        self, vocabulary: int, max_number: int, rngs: nnx.Rngs, world: World = CLEVR
    ) -> None:
        self.world, self.roles = world, (automaton.END_ROLE, *rule.all_roles(max_number, world))
        init = nnx.initializers.normal(0.1)
        self.words = nnx.Embed(vocabulary, len(self.roles), embedding_init=init, rngs=rngs)

    def role_log_probs(self, words: Words) -> Float[Array, "batch words roles"]:
        word, role = jnp.ogrid[: self.words.num_embeddings, : len(self.roles)]
        allowed = jnp.where(word == UNKNOWN, role == _NOTHING, (word == PADDING) == (role == _END))
        logits = jnp.where(allowed, self.words.embedding[...], automaton.IMPOSSIBLE)
        return jax.nn.log_softmax(logits)[words]

    def decode(self, words: Words, key: jax.Array | None = None, samples: int = 1) -> Actions:
        scores = self.role_log_probs(words)[:, None]
        if key is None:
            return scores.argmax(axis=-1)

        # A key for each position, so that a sample does not depend on the padding after it.
        def uniform(position: Array) -> Array:
            return jax.random.uniform(jax.random.fold_in(key, position), (len(words), samples, 1))

        draws = jax.vmap(uniform, out_axes=2)(jnp.arange(words.shape[1]))
        below = jnp.exp(scores).cumsum(axis=-1)
        return (below[..., :-1] <= draws * below[..., -1:]).sum(axis=-1)

    def log_probs(self, words: Words, actions: Actions) -> Float[Array, "batch samples"]:
        scores = self.role_log_probs(words[:, : actions.shape[-1]])
        actions = actions[..., : words.shape[1]].swapaxes(1, 2)  # batch, words, samples
        return jnp.take_along_axis(scores, actions, axis=-1).sum(axis=1, where=actions != _END)

    def target_log_probs(self, words: Words, targets: Array) -> Float[Array, " batch"]:
        costs = jnp.array([_OPERATION_COST * (role in rule.OPERATIONS) for role in self.roles])
        scores = self.role_log_probs(jnp.pad(words, ((0, 0), (0, 1)))) - costs
        return jax.vmap(automaton.total_log_prob)(scores, targets)

    def target(self, program: Tokens, words: int) -> np.ndarray:
        parts = rule.steps_of(program, self.world)
        if parts is None:
            raise InputError("the role tagger cannot express its program; use the chart parser")
        if large := {argument for step in parts for argument in step.arguments} - set(self.roles):
            raise InputError(f"its program holds {min(large)}; raise config.model.max_number")
        if words < sum(len(step.arguments) + 1 for step in parts if step.arguments):
            raise InputError("it has fewer words than its program has parts")
        return automaton.automaton(parts, self.roles)

    def program(self, actions: Sequence[int]) -> Tokens:
        steps = rule.read_steps(self.roles[a] for a in actions if a != _END)
        return rule.program_of(steps, self.world)
