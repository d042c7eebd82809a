"""An LSTM layer that leaves only the recurrent product inside its loop."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

State = tuple[Float[Array, "batch width"], Float[Array, "batch width"]]  # hidden, cell
Gates = Float[Array, "time batch gates"]
Hidden = Float[Array, "time batch width"]
Mask = Bool[Array, "time batch"]


def uniform(fan: int) -> nnx.Initializer:
    """PyTorch's default, which the paper's parser was trained from."""
    return lambda key, shape, dtype=jnp.float32: jax.random.uniform(
        key, shape, dtype, -(fan**-0.5), fan**-0.5
    )


class Lstm(nnx.Module):
    """Callers apply `project` themselves: to all steps at once, or just to the vocabulary."""

    def __init__(self, inputs: int, width: int, rngs: nnx.Rngs) -> None:
        init = uniform(width)
        self.project = nnx.Linear(inputs, 4 * width, kernel_init=init, bias_init=init, rngs=rngs)
        self.recurrent = nnx.Param(init(rngs.params(), (width, 4 * width)))

    def step(self, projected: Float[Array, "batch gates"], state: State) -> State:
        return _cell(self.recurrent[...], projected, state)

    def __call__(self, projected: Gates, state: State, mask: Mask) -> tuple[Hidden, State]:
        """Every hidden state and the last state. Masked steps leave the state as it is."""
        return _unroll(self.recurrent[...], projected, state, mask)


def _cell(recurrent: Array, projected: Array, state: State) -> State:
    hidden, cell = state
    admit, keep, candidate, show = jnp.split(projected + hidden @ recurrent, 4, axis=-1)
    cell = jax.nn.sigmoid(keep) * cell + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
    return jax.nn.sigmoid(show) * jnp.tanh(cell), cell


def _scan(recurrent: Array, projected: Gates, state: State, mask: Mask) -> tuple[Hidden, State]:
    def advance(state: State, inputs: tuple[Array, Array]) -> tuple[State, Array]:
        gates, live = inputs
        new = _cell(recurrent, gates, state)
        state = jax.tree.map(lambda new, old: jnp.where(live[:, None], new, old), new, state)
        return state, state[0]

    state, hidden = jax.lax.scan(advance, state, (projected, mask))
    return hidden, state


# Autodiff would add to the recurrent kernel's gradient at every step, reading and writing all of
# it each time. It is one large product of the earlier hidden states and the gates' gradients.
_unroll = jax.custom_vjp(_scan)


def _forward(recurrent: Array, projected: Gates, state: State, mask: Mask) -> tuple:
    (hidden, last), pullback = jax.vjp(lambda p, s: _scan(recurrent, p, s, mask), projected, state)
    return (hidden, last), (pullback, jnp.concatenate([state[0][None], hidden[:-1]]))


def _backward(residuals: tuple, cotangents: tuple[Hidden, State]) -> tuple:
    pullback, earlier = residuals
    d_projected, d_state = pullback(cotangents)
    return jnp.einsum("tbw,tbg->wg", earlier, d_projected), d_projected, d_state, None


_unroll.defvjp(_forward, _backward)
