"""An LSTM layer that leaves only the recurrent product inside its loop."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxvqa.nn.precision import product, transposed

State = tuple[Float[Array, "batch width"], Float[Array, "batch width"]]  # hidden, cell
Gates = Float[Array, "time batch gates"]
Hidden = Float[Array, "time batch width"]
Mask = Bool[Array, "time batch"]
_SHUT = -1e4


def uniform(fan: int) -> nnx.Initializer:
    """PyTorch's default, which the paper's parser was trained from."""
    return lambda key, shape, dtype=jnp.float32: jax.random.uniform(
        key, shape, dtype, -(fan**-0.5), fan**-0.5
    )


class Projection(nnx.Linear):
    """A linear layer whose `factors` may be rounded to bfloat16."""

    def __init__(self, *sizes: int, factors: str = "float32", **options: Any) -> None:
        super().__init__(*sizes, **options)
        self.factors = factors

    def __call__(self, inputs: Array, out_sharding: Any = None) -> Array:
        assert self.bias is not None
        return product(inputs, self.kernel[...], self.factors) + self.bias[...]


class Lstm(nnx.Module):
    """Callers apply `project` themselves: to all steps at once, or just to the vocabulary."""

    def __init__(self, inputs: int, width: int, rngs: nnx.Rngs, dtype: str = "float32") -> None:
        init, self.dtype = uniform(width), dtype
        self.project = Projection(
            inputs, 4 * width, factors=dtype, kernel_init=init, bias_init=init, rngs=rngs
        )
        self.recurrent = nnx.Param(init(rngs.params(), (width, 4 * width)))

    def stepper(self) -> Callable[[Array, State, bool], State]:
        """One step, from inputs that may be projected already. Kernels are rounded here, once."""
        kernel, recurrent = (
            k[...].astype(self.dtype) for k in (self.project.kernel, self.recurrent)
        )
        kernel, recurrent = jax.lax.optimization_barrier((kernel, recurrent))
        bias = self.project.bias
        assert bias is not None

        def step(x: Array, state: State, projected: bool) -> State:
            gates = x if projected else product(x, kernel, self.dtype) + bias[...]
            return _cell(gates + product(state[0], recurrent, self.dtype), state)

        return step

    def __call__(self, projected: Gates, state: State, mask: Mask) -> tuple[Hidden, State]:
        """Every hidden state and the last state. Masked steps leave the state as it is."""
        return _unroll(self.dtype, self.recurrent[...], projected, state, mask)

    def read(
        self, inputs: Callable[[Array], Array], mask: Mask, *, projected: bool, leftward: bool
    ) -> tuple[Hidden, State]:
        """Reads `inputs(time)` from a zero state, where no gradient is needed.

        It can then stop at the longest row's end, however far the rows are padded.
        """
        step, length = self.stepper(), mask.any(axis=1).sum()

        def advance(done: Array, carry: tuple[Hidden, State]) -> tuple[Hidden, State]:
            time, (hidden, state) = length - 1 - done if leftward else done, carry
            new = step(inputs(time), state, projected)
            state = jax.tree.map(lambda *both: jnp.where(mask[time, :, None], *both), new, state)
            return hidden.at[time].set(state[0]), state

        hidden = jnp.zeros((*mask.shape, self.recurrent.shape[0]))
        return jax.lax.fori_loop(0, length, advance, (hidden, (hidden[0], hidden[0])))


def both_ways(
    directions: Iterable[Lstm],
    inputs: Float[Array, "batch time features"],
    real: Bool[Array, "batch time"],
) -> Iterator[Float[Array, "batch time width"]]:
    """The hidden states of one layer that reads rightwards, and of one that reads leftwards.

    Padding shuts every gate, so each starts afresh after it, and a row may hold several sequences.
    """
    for lstm, step in zip(directions, (1, -1), strict=False):
        start = (jnp.zeros((len(inputs), len(lstm.recurrent[...]))),) * 2
        gates = jnp.where(real[..., None], lstm.project(inputs), _SHUT)
        states, _ = lstm(gates.swapaxes(0, 1)[::step], start, jnp.ones_like(real.T))
        yield states[::step].swapaxes(0, 1)


def _cell(gates: Array, state: State, live: Array | bool = True) -> State:
    input_gate, forget_gate, candidate, output_gate = jnp.split(gates, 4, axis=-1)
    cell = jax.nn.sigmoid(forget_gate) * state[1] + jax.nn.sigmoid(input_gate) * jnp.tanh(candidate)
    hidden = jax.nn.sigmoid(output_gate) * jnp.tanh(cell)
    return jnp.where(live, hidden, state[0]), jnp.where(live, cell, state[1])


def _forward(dtype: str, recurrent: Array, projected: Gates, state: State, mask: Mask) -> tuple:
    recurrent = recurrent.astype(dtype)

    def advance(state: State, inputs: tuple[Array, Array]) -> tuple[State, tuple]:
        gates = inputs[0] + product(state[0], recurrent, dtype)
        new = _cell(gates, state, inputs[1][:, None])
        return new, (new[0], gates, state[1])

    last, (hidden, gates, cells) = jax.lax.scan(advance, state, (projected, mask))
    return (hidden, last), (recurrent, state[0], hidden, gates, cells, mask)


def _backward(dtype: str, residuals: tuple, cotangents: tuple[Hidden, State]) -> tuple:
    """Autodiff would add to the recurrent kernel's gradient at every step, reading and writing
    all of it each time. Here it is one large product, after the loop.
    """
    recurrent, first, hidden, gates, cells, mask = residuals
    backward = transposed(recurrent)

    def retreat(d_state: State, inputs: tuple) -> tuple[State, Array]:
        d_hidden, gates, cell, live = inputs
        # The earlier hidden state is only passed through here, so its value does not matter.
        _, pullback = jax.vjp(lambda g, s: _cell(g, s, live[:, None]), gates, (cell, cell))
        d_gates, (d_passed, d_cell) = pullback((d_state[0] + d_hidden, d_state[1]))
        return (d_passed + product(d_gates, backward, dtype), d_cell), d_gates

    d_hidden, d_last = cotangents
    d_state, d_gates = jax.lax.scan(retreat, d_last, (d_hidden, gates, cells, mask), reverse=True)
    earlier = jnp.concatenate([first[None], hidden[:-1]])
    inputs, outputs = (x.reshape(-1, x.shape[-1]) for x in (earlier, d_gates))
    return product(transposed(inputs.astype(dtype)), outputs, dtype), d_gates, d_state, None


_unroll = jax.custom_vjp(lambda *arguments: _forward(*arguments)[0], nondiff_argnums=(0,))
_unroll.defvjp(_forward, _backward)
