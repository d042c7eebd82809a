"""Seeks a reading of a picture that gives all of its answers, to serve as its label."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxvqa.models.concepts.batches import Labels, Questions
from jaxvqa.models.concepts.plans import Beliefs, Plan, likelihood

_DOUBT = 1e-3  # added to every belief, since a certain one would never yield


def fitting_reading(
    questions: Questions, views: Beliefs, places: Float[Array, "views objects 2"]
) -> tuple[Labels, Bool[Array, " views"], Bool[Array, ""]]:
    """The best view's reading, mended if need be; which views' readings fit; and if that does."""
    likeliest = _likeliest(views)
    is_right = jax.vmap(likelihood, (None, 0))(questions.plans, likeliest) > 0.5
    best, fits = is_right.sum(axis=1).argmax(), is_right.all(axis=1)
    reading, beliefs = jax.tree.map(lambda rows: rows[best], (likeliest, views))
    mended = _mended(questions, beliefs)
    reading = jax.tree.map(lambda own, other: jnp.where(fits[best], own, other), reading, mended)
    labels = Labels(reading.present, places[best], jnp.concatenate(reading.values, axis=-1))
    return labels, fits, (likelihood(questions.plans, reading) > 0.5).all()


def _likeliest(beliefs: Beliefs) -> Beliefs:
    values = [jax.nn.one_hot(each.argmax(axis=-1), each.shape[-1]) for each in beliefs.values]
    return Beliefs(beliefs.present.round(), values, beliefs.relations.round())


def _mended(questions: Questions, beliefs: Beliefs) -> Beliefs:
    """The likeliest reading, with the one change that the answers speak for most.

    An answer's probability is nearly linear in each belief, so its gradient tells what it would
    be if that belief were certain.
    """
    priors = [jnp.stack([1 - beliefs.present, beliefs.present], axis=-1), *beliefs.values]
    priors = [(each + _DOUBT) / (1 + _DOUBT * each.shape[-1]) for each in priors]

    def chance(priors: list[Array], plan: Plan) -> Array:
        alone = jax.tree.map(lambda each: each[None], plan)
        return likelihood(alone, Beliefs(priors[0][:, 1], priors[1:], beliefs.relations))[0]

    chances, slopes = jax.vmap(jax.value_and_grad(chance), (None, 0))(priors, questions.plans)

    def gain(prior: Array, slope: Array) -> Float[Array, "objects choices"]:
        """The log odds of each choice against the likeliest, given the answers."""
        if_so = chances[:, None, None] + slope - (slope * prior).sum(axis=-1, keepdims=True)
        evidence = jnp.log(if_so.clip(0) + 1e-9).sum(axis=0, where=questions.is_real[:, None, None])
        posterior = jnp.log(prior) + evidence
        return posterior - jnp.take_along_axis(posterior, prior.argmax(-1, keepdims=True), -1)

    gains = [*map(gain, priors, slopes)]
    most = jnp.concatenate(gains, axis=-1).max()
    present, *values = (
        jnp.where((each == most).any(axis=-1, keepdims=True), each, prior)
        for each, prior in zip(gains, priors, strict=True)
    )
    return _likeliest(Beliefs(present.argmax(axis=-1).astype(float), values, beliefs.relations))
