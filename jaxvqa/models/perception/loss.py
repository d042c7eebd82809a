"""Trains detector and inspector together, from centres and attributes alone.

Most objects are easy, so the inspector is shown mainly those that the detector gets wrong, and
the places where the detector sees an object that is not there.
"""

import einops
import jax
import jax.numpy as jnp
import optax
from jax import Array
from jaxtyping import Float, Int

from jaxvqa.models.perception import scene_encoder as network
from jaxvqa.models.perception.batches import SceneBatch
from jaxvqa.models.perception.scene_encoder import STRIDE, Findings, Maps, Proposals, SceneEncoder

_SPREAD = (0.7, 1.0)  # of a small and a large object's peak, in cells
MAX_CROPS = _PEAKS = 14
_JITTER = 0.12  # in radii, as is the next
_NEAR = 0.65  # a proposal this close to a centre has found that object
_EASY_OBJECT, _EASY_MISTAKE = 0.1, 0.02  # the least priority of a crop


def scene_encoder_loss(
    model: SceneEncoder, batch: SceneBatch, key: Array, crops_per_image: int
) -> tuple[Float[Array, ""], dict[str, Array]]:
    jitter_key, choice_key, scale_key = jax.random.split(key, 3)
    pyramid = network.Pyramid.of(jnp.asarray(batch.frames))
    maps = model.detector.maps(pyramid)
    losses, difficulty = _detector_losses(maps, batch)

    peaks = network.propose(jax.lax.stop_gradient(maps), _PEAKS)
    pool = jax.tree.map(lambda *x: jnp.concatenate(x, 1), peaks, _jittered(batch, jitter_key))
    owner, found, _ = _match(pool, batch)
    priority = jnp.where(
        found,
        _EASY_OBJECT + jnp.take_along_axis(difficulty, owner, 1),
        (_EASY_MISTAKE + 4 * pool.score) * (pool.score > 0),
    )
    noise = jax.random.gumbel(choice_key, priority.shape)
    _, chosen = jax.lax.top_k(jnp.log(priority + 1e-9) + noise, crops_per_image)
    proposals = jax.tree.map(lambda x: _rows(x, chosen), pool)

    radius = network.apparent_radius(proposals.centre, proposals.size)
    radius *= jnp.exp(0.04 * jax.random.normal(scale_key, radius.shape))
    findings = model.inspector(network.crop(pyramid, proposals.centre, proposals.size, radius))
    losses |= _inspector_losses(findings, proposals, radius, batch)
    return jnp.stack(list(losses.values())).sum(), losses


def _rows(table: Array, index: Int[Array, "batch chosen"]) -> Array:
    return jax.vmap(lambda rows, chosen: rows[chosen])(table, index)


def _detector_losses(
    maps: Maps, batch: SceneBatch
) -> tuple[dict[str, Array], Float[Array, "batch objects"]]:
    """The losses, and for each object the chance that the detector misses or misreads it."""
    heat, offset, classes = (einops.rearrange(x, "b h w ... -> b (h w) ...") for x in maps)
    towards = (batch.centre[:, :, None] - network.cell_centres().reshape(-1, 2)) / STRIDE
    squared = towards[..., 0] ** 2 + towards[..., 1] ** 2
    spread = jnp.array(_SPREAD)[batch.size][..., None]
    bumps = jnp.exp(jnp.maximum((squared.min(-1, keepdims=True) - squared) / 2 / spread**2, -20))
    bumps *= batch.exists[..., None]
    of_size = jax.nn.one_hot(batch.size, len(_SPREAD))
    target = jnp.stack(
        [(bumps * mine[..., None]).max(1) for mine in of_size.transpose(2, 0, 1)], -1
    )
    focus = (target - jax.nn.sigmoid(heat)) ** 2
    count = batch.exists.sum() + 1e-6

    # The other outputs matter only in the cells nearest to each centre.
    weight, cells = jax.lax.top_k(bumps, 4)
    weight = weight**2 / (jnp.sum(weight**2, -1, keepdims=True) + 1e-6)
    wanted = jnp.take_along_axis(towards, cells[..., None], 2)
    given = jnp.einsum("bocsx,bos->bocx", _rows(offset, cells), of_size)
    misread = _class_loss(_rows(classes, cells), batch.classes[:, :, None])
    losses = {
        "heat": 2 * (focus * optax.sigmoid_binary_cross_entropy(heat, target)).sum() / count,
        "cell_offset": 0.5 * (weight * jnp.abs(given - wanted).sum(-1)).sum() / count,
        "cell_classes": 0.3 * (weight * misread).sum() / count,
    }
    seen = jax.nn.sigmoid(jnp.einsum("bocs,bos->boc", _rows(heat, cells), of_size).max(-1))
    right = jnp.minimum(seen / 0.7, 1) * jnp.exp(-(weight * misread).sum(-1))
    return losses, jax.lax.stop_gradient(1 - right)


def _jittered(batch: SceneBatch, key: Array) -> Proposals:
    centre, size = jnp.asarray(batch.centre), jnp.asarray(batch.size)
    shift = _JITTER * jax.random.normal(key, centre.shape)
    centre += shift * network.apparent_radius(centre, size)[..., None]
    return Proposals(centre, size, jnp.asarray(batch.exists))


def _match(proposals: Proposals, batch: SceneBatch) -> tuple[Array, Array, Array]:
    """The nearest object of each proposal's size, whether it is near, and the way to it."""
    towards = batch.centre[:, None] - proposals.centre[:, :, None]
    eligible = (batch.exists[:, None] > 0) & (batch.size[:, None] == proposals.size[..., None])
    distance = jnp.where(eligible, jnp.linalg.norm(towards, axis=-1), jnp.inf)
    owner = distance.argmin(-1)
    near = distance.min(-1) < _NEAR * network.apparent_radius(proposals.centre, proposals.size)
    return owner, near, _rows(jnp.asarray(batch.centre), owner) - proposals.centre


def _inspector_losses(
    findings: Findings, proposals: Proposals, radius: Array, batch: SceneBatch
) -> dict[str, Array]:
    owner, found, towards = _match(proposals, batch)
    share = found / (found.sum() + 1e-6)
    misread = _class_loss(findings.classes, _rows(jnp.asarray(batch.classes), owner))
    misplaced = jnp.abs(findings.offset - towards / radius[..., None]).sum(-1)
    return {
        "present": optax.sigmoid_binary_cross_entropy(findings.present, found).mean(),
        "offset": (share * misplaced).sum(),
        "stretch": 40 * (share * (findings.stretch - batch.stretch[:, None]) ** 2).sum(),
        "classes": (share * misread).sum(),
    }


def _class_loss(logits: Float[Array, "*rows classes"], labels: Array) -> Float[Array, " *rows"]:
    return -jnp.stack(
        [
            (log_probs * jax.nn.one_hot(labels[..., index], log_probs.shape[-1])).sum(-1)
            for index, log_probs in enumerate(network.class_log_probs(logits))
        ]
    ).sum(0)
