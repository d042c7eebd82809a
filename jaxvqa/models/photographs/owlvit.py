"""OWL-ViT (Minderer et al., 2022): CLIP's towers, with a box and an embedding for each patch.

The two halves of transformers' `OwlViTForObjectDetection` are separate modules here, because a new
picture needs only the one and a new phrase only the other.
"""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int

from jaxvqa.nn import clip
from jaxvqa.nn.hub_weights import TensorNames
from jaxvqa.nn.transformer import ACTIVATIONS, layer_norm

if TYPE_CHECKING:
    from transformers import OwlViTConfig

_RENAMES = (
    *clip.TENSOR_NAMES.renames,
    (r"pre_layrnorm", "pre_layernorm"),
    (r"^(text_|vision_)", r"owlvit.\1"),
    (r"^merged_norm", "layer_norm"),
    (r"^box_head\.", "box_head.dense"),
    (r"^class_projection", "class_head.dense0"),
    (r"^logit_", "class_head.logit_"),
)
DETECTOR_NAMES = TensorNames(_RENAMES, unused=r"owlvit\.(?!vision_model).*|.*\.position_ids")
QUERY_NAMES = TensorNames(_RENAMES, unused=r"(?!owlvit\.text_).*|.*\.position_ids")


class Detections(NamedTuple):
    """What OWL-ViT makes of an image before it is told what to look for."""

    boxes: Float[Any, "*batch boxes 4"]  # left, top, right and bottom, as shares of the image
    embeddings: Float[Any, "*batch boxes embedding"]  # of length 1
    shifts: Float[Any, "*batch boxes 1"]
    scales: Float[Any, "*batch boxes 1"]

    def logits(
        self, queries: Float[Any, "queries embedding"]
    ) -> Float[Any, "*batch boxes queries"]:
        logits = self.embeddings @ queries.T
        logits += self.shifts  # in place: new arrays would cost as much as the product
        logits *= self.scales
        return logits


class Detector(nnx.Module):
    """The image tower and the heads that read its patches."""

    def __init__(self, config: "OwlViTConfig", *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        vision = config.vision_config
        width, self.grid = vision.hidden_size, vision.image_size // vision.patch_size
        linear = functools.partial(nnx.Linear, width, rngs=rngs)
        self.vision = clip.ClipVision(vision, dtype=dtype, rngs=rngs)
        self.merged_norm = layer_norm(width, vision.layer_norm_eps, rngs)
        self.box_head = nnx.List([linear(width), linear(width), linear(4)])
        self.class_projection = linear(config.text_config.hidden_size)
        self.logit_shift, self.logit_scale = linear(1), linear(1)

    def __call__(self, pixels: Float[Array, "batch side side 3"]) -> Detections:
        states = self.vision.final_norm(self.vision.hidden_states(pixels)[-1])
        patches = self.merged_norm(states[:, 1:] * states[:, :1])  # each with the class token
        return Detections(
            boxes=self._boxes(patches),
            embeddings=clip.unit_length(self.class_projection(patches)),
            shifts=self.logit_shift(patches),
            scales=jax.nn.elu(self.logit_scale(patches)) + 1,
        )

    def _boxes(self, x: Float[Array, "batch boxes width"]) -> Float[Array, "batch boxes 4"]:
        *hidden, last = self.box_head
        for layer in hidden:
            x = ACTIVATIONS["gelu"](layer(x))
        centres, sizes = jnp.split(jax.nn.sigmoid(last(x) + self._box_bias()), 2, axis=-1)
        return jnp.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)

    def _box_bias(self) -> Float[np.ndarray, "boxes 4"]:
        """Logits of a box that has its patch's size, centred on the patch's lower right corner."""
        rows, columns = np.indices((self.grid, self.grid)).reshape(2, -1) + 1
        boxes = np.stack(np.broadcast_arrays(columns, rows, 1, 1), axis=-1) / self.grid
        return np.log((boxes + 1e-4) / (1 - boxes + 1e-4))


class QueryEncoder(nnx.Module):
    """The text tower. A phrase's embedding is that of its last node in a prefix tree."""

    def __init__(self, config: "OwlViTConfig", *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        width = config.text_config.hidden_size
        self.text = clip.ClipText(config.text_config, dtype=dtype, rngs=rngs)
        self.text_projection = nnx.Linear(width, config.projection_dim, use_bias=False, rngs=rngs)

    def __call__(
        self, tokens: Int[Array, " nodes"], ancestors: Bool[Array, "nodes nodes"]
    ) -> Float[Array, "nodes embedding"]:
        return clip.unit_length(self.text_projection(self.text.read_tree(tokens, ancestors)))
