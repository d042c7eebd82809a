"""How a parser learns: from programs, or from the answers that its own programs reach."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float
from ml_collections import ConfigDict

from jaxvqa.data.datasets import Dataset, ExampleList, chunks
from jaxvqa.data.vocabulary import bucket, stack
from jaxvqa.errors import located
from jaxvqa.evaluation.metrics import flat_program
from jaxvqa.models.parsers.architecture import MIN_WORDS, Architecture
from jaxvqa.nn.parameters import Params, state_of
from jaxvqa.symbolic.executor import try_execute
from jaxvqa.symbolic.questions import Example, Question
from jaxvqa.training.devices import Devices, process_mean
from jaxvqa.training.tasks import Carry, Prepared

Rewards = Float[np.ndarray, "batch samples"]
_SAMPLES_PER_ROW = 4
# An update is compiled for each shape, which takes as long as fifty of them.
MIN_ROWS, _MIN_ACTIONS = 4, 16
_BASELINE_DECAY = 0.9


class Supervised:
    """The likelihood of the annotated programs."""

    def __init__(
        self, architecture: Architecture, questions: Sequence[Question], options: ConfigDict
    ) -> None:
        self._architecture, self._options = architecture, options
        self._target = functools.cache(architecture.abstract.target)
        self._encoded = {question: self._encode(question) for question in questions}

    def dataset(self, examples: Sequence[Example]) -> Dataset:
        return ExampleList(examples)

    def batch(self, examples: Sequence[Example], step: int = 0) -> tuple[np.ndarray, ...]:
        words, targets = zip(*(self._encoded[e.question] for e in examples), strict=True)
        return stack(words), stack(targets)

    def loss(self, params: Params, batch: tuple[Array, ...], key: Array) -> tuple[Array, dict]:
        network = self._architecture.bind(params, key)
        return -network.target_log_probs(*batch).mean(), state_of(network)

    def _encode(self, question: Question) -> tuple[np.ndarray, np.ndarray]:
        words = self._architecture.encode(question.text)
        program = flat_program(question, self._architecture.world) or ()
        with located(f"training question {question.question_index}"):
            said = self._architecture.restated_program(question.text, program)
            return words, self._target(said, len(words))


def _question_mean(rewards: Rewards, carry: Carry) -> tuple[Rewards, Carry]:
    """Each sample is compared with the others for its question."""
    return rewards - rewards.mean(axis=1, keepdims=True), carry


def _batch_mean(rewards: Rewards, carry: Carry) -> tuple[Rewards, Carry]:
    """The original's: every sample gets the batch's mean reward, minus its moving average."""
    reward = process_mean(float(rewards.mean()))
    baseline = _BASELINE_DECAY * carry.get("baseline", 0.0) + (1 - _BASELINE_DECAY) * reward
    return np.full_like(rewards, reward - baseline), {"baseline": baseline}


ADVANTAGES = {"question_mean": _question_mean, "batch_mean": _batch_mean}


class Credited(NamedTuple):
    """The distinct samples that have an advantage, a few to a row that shares one question."""

    words: np.ndarray  # rows, words
    actions: np.ndarray  # rows, samples, length
    weights: np.ndarray  # rows, samples


@dataclasses.dataclass(frozen=True)
class Reinforce:
    """Samples programs on the device, runs them on the host, and reinforces the right ones."""

    architecture: Architecture
    samples: int
    advantage: Callable[[Rewards, Carry], tuple[Rewards, Carry]]

    def dataset(self, train: Dataset) -> Dataset:
        return train

    def prepare(
        self,
        params: Params,
        examples: Sequence[Example],
        key: jax.Array,
        carry: Carry,
        devices: Devices,
    ) -> Prepared:
        words = self.stack([self.architecture.encode(e.question.text) for e in examples])
        sampled = self.architecture.decode(params, devices.shard(words), key, self.samples)
        actions = devices.own_rows(sampled)
        length = max(_MIN_ACTIONS, bucket(int(np.count_nonzero(actions, axis=-1).max())))
        samples = [list(map(tuple, rows)) for rows in actions[..., :length].tolist()]
        rewards = self.rewards(samples, examples)
        advantages, carry = self.advantage(rewards, carry)
        metrics = {"reward": process_mean(float(rewards.mean()))}
        if not process_mean(float(advantages.any())):
            return Prepared(None, carry, metrics)
        weights = advantages / (advantages.size * jax.process_count())
        return Prepared(self.credit(words, samples, weights), carry, metrics)

    def stack(self, questions: Sequence[np.ndarray]) -> np.ndarray:
        return stack(questions, MIN_WORDS)

    def credit(
        self, words: np.ndarray, samples: Sequence[Sequence[tuple]], weights: Rewards
    ) -> Credited:
        return _credit(words, samples, weights)

    def rewards(self, samples: Sequence[Sequence[tuple]], examples: Sequence[Example]) -> Rewards:
        """One for a right answer. A failed program earns nothing."""
        rewards = []
        for actions, example in zip(samples, examples, strict=True):
            assert example.scene is not None
            text = example.question.text
            programs = {row: self.architecture.program(text, row) for row in set(actions)}
            answers = {p: try_execute(p, example.scene) for p in set(programs.values())}
            rewards.append([answers[programs[row]] == example.question.answer for row in actions])
        return np.array(rewards, np.float32)

    def loss(self, params: Params, batch: Credited, _: jax.Array) -> tuple[Array, dict]:
        # In evaluation mode, as the samples were drawn: with dropout it would be another policy.
        log_probs = self.architecture.bind(params).log_probs(batch.words, batch.actions)
        return -(batch.weights * log_probs).sum(), {}


def _credit(words: np.ndarray, samples: Sequence[Sequence[tuple]], weights: Rewards) -> Credited:
    per_row = min(_SAMPLES_PER_ROW, weights.shape[1])
    rows = []
    for question, (actions, own) in enumerate(zip(samples, weights.tolist(), strict=True)):
        weight_of = dict(zip(actions, own, strict=True))
        credited = [(a, n * weight_of[a]) for a, n in Counter(actions).items() if weight_of[a]]
        rows += [(question, group) for group in chunks(credited, per_row)]
    # Powers of two keep the compiled shapes few.
    size = max(MIN_ROWS, 1 << (len(rows) - 1).bit_length())
    size += -size % jax.local_device_count()
    batch = Credited(
        np.zeros((size, words.shape[1]), np.int32),
        np.zeros((size, per_row, len(samples[0][0])), np.int32),
        np.zeros((size, per_row), np.float32),
    )
    for row, (question, group) in enumerate(rows):
        batch.words[row] = words[question]
        batch.actions[row, : len(group)], batch.weights[row, : len(group)] = zip(
            *group, strict=True
        )
    return batch
