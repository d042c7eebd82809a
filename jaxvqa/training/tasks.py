"""What the training loop needs to know about a model: a `Task`, made of `Phase`s."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import optax

from jaxvqa.nn.parameters import Params
from jaxvqa.training.devices import Devices

Batch = Any  # a pytree of NumPy arrays with this process's rows along the first axis
Carry = dict[str, float]  # host state of an objective, such as a moving baseline; checkpointed
Loss = Callable[[Params, Batch, jax.Array], tuple[jax.Array, dict[str, jax.Array]]]


class Prepared(NamedTuple):
    batch: Batch | None  # None: nothing to learn from, on every process, so no update
    carry: Carry
    metrics: dict[str, float]


@dataclasses.dataclass(frozen=True)
class Phase:
    """A stretch of training with one objective and a fresh optimiser.

    `batches(step)` yields the batches from that step of the phase on, and must yield the same
    ones whenever it is called. `loss(params, batch, key)` is jitted; beside the loss it gives
    metrics and the model's new `state_of`, in one dictionary. `prepare`, if given, turns a batch
    into the loss's input on the host; it may run the model and the executor.
    """

    name: str
    steps: int
    optimizer: optax.GradientTransformation
    loss: Loss
    batches: Callable[[int], Iterator[Any]]
    prepare: Callable[[Params, Any, jax.Array, Carry, Devices], Prepared] | None = None
    validate: Callable[[Params], Mapping[str, float]] | None = None  # the first metric is the score
    validate_every: int = 100
    # The phase ends at a score of `target`, or after `patience` validations without a gain.
    target: float | None = None
    patience: int | None = None
    fitted_loss: float = math.inf  # while the loss is above this, validations use up no patience
    # If set, the phase also ends at this loss, and is not validated until the loss is fitted.
    final_loss: float | None = None
    # If the loss is a sum over a varying number of rows, one device takes this many at a time, and
    # so compile one shape. Rows of zeros must add nothing, and the loss must have no state.
    block_rows: int | None = None


@dataclasses.dataclass(frozen=True)
class Task:
    init: Callable[[], Params]  # not called when a run resumes
    phases: Sequence[Phase]
    evaluate: Callable[[Params], dict[str, Any]]  # entries of results.json, "splits" among them
    metadata: dict[str, Any] = dataclasses.field(default_factory=dict)  # saved with the weights
    probe: Callable[[Params], dict[str, Any]] | None = None  # for a user's network; saved too
