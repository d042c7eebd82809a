"""What the network learns from: answers, readings that fit those, or a user's scenes."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float

from jaxvqa.models.concepts.batches import Annotation, Batch, Labels, Questions
from jaxvqa.models.concepts.blobs import squared_length
from jaxvqa.models.concepts.network import (
    CELL,
    ConceptNetwork,
    Guesses,
    Views,
    cell_centres,
    distinct,
)
from jaxvqa.models.concepts.plans import Beliefs, likelihood
from jaxvqa.models.concepts.readings import fitting_reading

Losses = tuple[Float[Array, ""], dict[str, Array]]
_POOLS = 6  # objects that stand for all the cells which are not among the best
_SLIP = 1e-4  # the probability of any answer at all, so that a wrong label pulls only so hard
_VOTERS = 7  # the cells nearest to an object, which learn to point to it
_SPREAD = 0.7  # of an object's peak, in cells
_NEAR = 0.9 * CELL  # a proposal this close to an object has found it
_LIGHT = 0.05  # how much a view's brightness and contrast vary
_GREYNESS = 0.7  # how far a grey crop's weights of red, green and blue stray from a third
_JITTER = 1.5  # of a grey crop, in pixels


def grid_loss(network: ConceptNetwork, batch: Batch, key: Array) -> Losses:
    """The detector alone, from answers. Each cell may be an object."""
    views, questions = _by_view(network, batch, key)
    objects = _best_and_rest(network, network.cells(views))
    loss, chances = _answer_loss(questions, network.beliefs(views, objects))
    return loss, {"answers": _mean(chances > 0.5, questions.is_real)}


def reading_loss(network: ConceptNetwork, batch: Batch, key: Array) -> Losses:
    """Both looks, from answers; and both views of a picture from a reading that fits them all."""
    views, questions = _by_view(network, batch, key)
    cells, objects = _look(network, views)
    beliefs = network.beliefs(views, distinct(objects))
    loss, chances = _answer_loss(questions, beliefs)
    found = jax.lax.stop_gradient((beliefs, views.in_picture(objects.centre)))
    by_picture = jax.tree.map(lambda rows: rows.reshape(len(rows) // 2, 2, *rows.shape[1:]), found)
    labels, fits, is_labelled = jax.vmap(fitting_reading)(batch.known, *by_picture)
    assert batch.patches
    places, of_blobs = network.blobs.centred(*labels, batch.patches)
    both = jax.tree.map(lambda rows: rows.repeat(2, axis=0), labels._replace(places=places))
    losses = _label_losses(network, views, cells, objects, both, is_labelled.repeat(2), key)
    losses["blobs"] = of_blobs
    metrics = {"answers": _mean(chances > 0.5, questions.is_real), "fitting": fits.mean()}
    metrics["labelled"] = is_labelled.mean()
    return loss + sum(losses.values()), metrics | losses


def scene_loss(network: ConceptNetwork, batch: Batch, key: Array) -> Losses:
    views, annotation = _by_view(network, batch, key)
    cells, objects = _look(network, views)
    everything = jnp.ones(len(cells.present), bool)
    losses = _label_losses(network, views, cells, objects, annotation.labels, everything, key)
    losses["relations"] = _relation_loss(network, annotation)
    return jnp.stack([*losses.values()]).sum(), losses


def _by_view(network: ConceptNetwork, batch: Batch, key: Array) -> tuple[Views, Any]:
    """A row for each view, in a slightly different light."""
    count = batch.views.scale.shape[1]
    views = jax.tree.map(lambda rows: rows.reshape(-1, *rows.shape[2:]), batch.views)
    known = jax.tree.map(lambda rows: jnp.repeat(rows, count, axis=0), batch.known)
    noise = _LIGHT * jax.random.normal(jax.random.fold_in(key, 1), (5, len(views.scale), 1, 1, 1))
    gain, bend = 1 + noise[0] + jnp.concatenate([*noise[2:]], axis=-1) / 5, noise[1]
    levels = views.canvases.astype(jnp.float32)
    relit = (gain * levels * (1 + bend * (levels / 128 - 1))).clip(max=255)
    return network.standardised(views._replace(canvases=relit)), known


def _look(network: ConceptNetwork, views: Views) -> tuple[Guesses, Guesses]:
    cells = network.cells(views)
    return cells, network.inspected(views, network.proposals(cells))


def _mean(values: Array, weights: Array) -> Array:
    return (values * weights).sum() / (weights.sum() + 1e-6)


def _answer_loss(questions: Questions, beliefs: Beliefs) -> tuple[Array, Array]:
    chances = jax.vmap(likelihood)(questions.plans, beliefs).clip(0)
    return 4 * _mean(-jnp.log(chances + _SLIP), questions.is_real), chances


def _best_and_rest(network: ConceptNetwork, cells: Guesses) -> Guesses:
    """The likeliest cells, and a few averages of the others, so that every cell has a gradient."""
    best = jax.lax.top_k(cells.present, network.objects + _POOLS)[1]
    count = cells.present.shape[1]
    rest = jax.nn.sigmoid(cells.present) * (1 - jax.nn.one_hot(best, count).sum(axis=1))
    weights = rest[:, None] * (np.arange(count) % _POOLS == np.arange(_POOLS)[:, None]) + 1e-9
    mass = weights.sum(axis=-1)
    shares = weights / mass[..., None]
    values = shares @ jnp.concatenate(network.distributions(cells.values), axis=-1)
    pooled = Guesses(
        jnp.log(jnp.expm1(mass.clip(max=30))), shares @ cells.centre, jnp.log(values + 1e-9)
    )
    objects = jax.tree.map(lambda *parts: jnp.concatenate(parts, 1), cells.chosen(best), pooled)
    return objects._replace(centre=jax.lax.stop_gradient(objects.centre))


def _label_losses(
    network: ConceptNetwork,
    views: Views,
    cells: Guesses,
    objects: Guesses,
    labels: Labels,
    is_labelled: Bool[Array, " batch"],
    key: Array,
) -> dict[str, Array]:
    centres, exists = views.on_canvas(labels.places), labels.exists * is_labelled[:, None]
    count = labels.exists.sum() + 1.0

    def misread(guesses: Guesses, values: Array) -> Array:
        chances = jnp.concatenate(network.distributions(guesses.values), axis=-1)
        return -(values * jnp.log(chances + 1e-9)).sum(axis=-1)

    def misplaced(guesses: Guesses, wanted: Array) -> Array:
        return optax.huber_loss((guesses.centre - wanted) / 2).sum(axis=-1)

    squared = squared_length((centres[:, :, None] - cell_centres(views)) / CELL)
    bumps = jnp.exp(((squared.min(-1, keepdims=True) - squared) / 2 / _SPREAD**2).clip(-20))
    heat = (bumps := bumps * exists[..., None]).max(axis=1)
    focus = (heat - jax.nn.sigmoid(cells.present)) ** 2 * is_labelled[:, None]
    # A cell's other outputs matter only near a centre, and tell only of the nearest one.
    weight, nearest = jax.lax.top_k(bumps * (bumps == heat[:, None]), _VOTERS)
    weight, near = (
        weight.reshape(len(heat), -1) / 2,
        cells.chosen(nearest.reshape(len(heat), -1)),
    )
    of_cells = misread(near, labels.values.repeat(_VOTERS, 1)) + misplaced(
        near, centres.repeat(_VOTERS, 1)
    )

    # Each object is found by the proposal that is nearest to it, and by no other.
    apart = jnp.linalg.norm(objects.centre[:, :, None] - centres[:, None] + 1e-3, axis=-1)
    apart = jnp.where(exists[:, None] > 0, jax.lax.stop_gradient(apart), jnp.inf)
    owner, cost = (
        apart.argmin(axis=2),
        apart - jax.lax.stop_gradient(objects.present[..., None]).clip(-4, 4),
    )
    is_best = jnp.where(jax.nn.one_hot(owner, apart.shape[2]) * (apart < _NEAR), cost, jnp.inf)
    found = ((is_best <= is_best.min(axis=1, keepdims=True)) & jnp.isfinite(is_best)).any(axis=2)
    own = Guesses(exists, centres, labels.values).chosen(owner)
    present = optax.sigmoid_binary_cross_entropy(objects.present, found) * is_labelled[:, None]
    of_objects = misread(objects, own.values) + misplaced(objects, own.centre)
    losses = {
        "heat": 2 * (focus * optax.sigmoid_binary_cross_entropy(cells.present, heat)).sum() / count,
        "cells": 0.5 * (weight * of_cells).sum() / count,
        "objects": (present.sum() + (found * of_objects).sum()) / count,
    }
    if network.grey:
        shift, tint, gain = jnp.split(jax.random.normal(key, (*exists.shape, 6)), [2, 5], axis=-1)
        greys = (1 / 3 + _GREYNESS * (tint - tint.mean(axis=-1, keepdims=True))) * jnp.exp(gain / 4)
        read = network.in_grey(
            views, Guesses(exists, centres + _JITTER * shift, labels.values), greys
        )
        asked = labels.values * np.array(network.is_color_blind)
        losses["grey"] = (exists * misread(read, asked)).sum() / count
    return losses


def _relation_loss(network: ConceptNetwork, annotation: Annotation) -> Array:
    logits = network.relations(annotation.labels.places, annotation.labels.values)
    losses = optax.sigmoid_binary_cross_entropy(logits, annotation.relations.clip(0))
    return _mean(losses, annotation.relations >= 0)
