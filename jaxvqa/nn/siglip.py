"""SigLIP (Zhai et al., 2023): two towers like CLIP's, trained with a sigmoid loss."""

from typing import TYPE_CHECKING

import einops
import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from jaxvqa.errors import InputError
from jaxvqa.nn import clip
from jaxvqa.nn.hub_weights import HubCheckpoint, TensorNames, load_tensors
from jaxvqa.nn.towers import Features, Tower
from jaxvqa.nn.transformer import (
    ACTIVATIONS,
    EMBEDDING_INIT,
    Inputs,
    PatchEmbedding,
    layer_norm,
)

if TYPE_CHECKING:
    from transformers import SiglipConfig, SiglipTextConfig, SiglipVisionConfig

_PACKED = "vision_model.head.attention.in_proj_"


def _unpacked(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """PyTorch's own attention layer keeps its three projections in one tensor."""
    for kind in ("weight", "bias"):
        if (packed := tensors.pop(_PACKED + kind, None)) is not None:
            for letter, part in zip("qkv", np.array_split(packed, 3), strict=True):
                tensors[f"vision_model.head.attention.{letter}_proj.{kind}"] = part
    return tensors


TENSOR_NAMES = TensorNames(
    renames=(
        *clip.TENSOR_NAMES.renames,
        (r"^text\.projection", "text_model.head"),
        (r"^vision\.pool\.self_attn", "vision.pool.attention"),
        (r"^vision\.pool\.layer_norm2", "vision.pool.layernorm"),
        (r"^vision\.pool", "vision_model.head"),
    ),
    unused=clip.TENSOR_NAMES.unused,
    prepare=_unpacked,
)


class SiglipText(nnx.Module):
    """A transformer that sees the whole text and its padding, and is read at the last position."""

    def __init__(self, config: "SiglipTextConfig", *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        width, self.length = config.hidden_size, config.max_position_embeddings
        self.padding = config.pad_token_id
        self.tokens = nnx.Embed(config.vocab_size, width, embedding_init=EMBEDDING_INIT, rngs=rngs)
        self.positions = nnx.Embed(self.length, width, embedding_init=EMBEDDING_INIT, rngs=rngs)
        self.transformer = clip.make_transformer(config, dtype, rngs)
        self.final_norm = layer_norm(width, config.layer_norm_eps, rngs)
        self.projection = nnx.Linear(width, config.projection_size, rngs=rngs)

    def hidden_states(
        self,
        tokens: Int[Array, "batch _"],
        lengths: Int[Array, " batch"],
        rngs: nnx.Rngs | None = None,
    ) -> list[Float[Array, "batch text width"]]:
        """Whatever the batch's own padding, each text gets that of pretraining, and no more."""
        places = jnp.arange(max(self.length, tokens.shape[1]))
        tokens = jnp.pad(tokens, ((0, 0), (0, len(places) - tokens.shape[1])))
        tokens = jnp.where(places < lengths[:, None], tokens, self.padding)
        x = self.tokens(tokens) + self.positions.embedding[: len(places)]
        mask = places < jnp.maximum(lengths, self.length)[:, None, None]
        return self.transformer(x, mask if len(places) > self.length else None, rngs=rngs)

    def __call__(
        self,
        tokens: Int[Array, "batch _"],
        lengths: Int[Array, " batch"],
        rngs: nnx.Rngs | None = None,
    ) -> Float[Array, "batch embedding"]:
        states = self.final_norm(self.hidden_states(tokens, lengths, rngs)[-1])
        last = jnp.maximum(lengths, self.length) - 1
        return self.projection(jnp.take_along_axis(states, last[:, None, None], 1)[:, 0])


class AttentionPool(nnx.Module):
    """One learned query attends to the patches, and a perceptron adds to what it finds."""

    def __init__(self, config: "SiglipVisionConfig", *, rngs: nnx.Rngs) -> None:
        width, self.heads = config.hidden_size, config.num_attention_heads
        self.activation = config.hidden_act
        self.probe = nnx.Param(EMBEDDING_INIT(rngs.params(), (1, 1, width)))
        self.query, self.key, self.value, self.output = (
            nnx.Linear(width, width, rngs=rngs) for _ in range(4)
        )
        self.mlp_norm = layer_norm(width, config.layer_norm_eps, rngs)
        self.expand = nnx.Linear(width, config.intermediate_size, rngs=rngs)
        self.contract = nnx.Linear(config.intermediate_size, width, rngs=rngs)

    def __call__(self, patches: Float[Array, "batch patches width"]) -> Float[Array, "batch width"]:
        # With one query it is cheaper to project the query back, and the mixture forward, than to
        # project every patch. A key's bias is the same for all patches, so the softmax drops it.
        query = self.query(self.probe[0, 0]).reshape(self.heads, -1)
        keys, values = (x.kernel[...].reshape(-1, *query.shape) for x in (self.key, self.value))
        scores = patches @ jnp.einsum("whd,hd->wh", keys, query) / query.shape[1] ** 0.5
        mixed = jnp.einsum("bph,bpw->bhw", jax.nn.softmax(scores, axis=1), patches)
        found = jnp.einsum("bhw,whd->bhd", mixed, values).reshape(len(patches), -1)
        x = self.output(found + self.value(jnp.zeros_like(found)))  # the value's bias
        return x + self.contract(ACTIVATIONS[self.activation](self.expand(self.mlp_norm(x))))


class SiglipVision(nnx.Module):
    def __init__(self, config: "SiglipVisionConfig", *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        width, patch = config.hidden_size, config.patch_size
        self.image_size, self.grid = config.image_size, config.image_size // patch
        self.patches = PatchEmbedding(patch, width, use_bias=True, dtype=dtype, rngs=rngs)
        self.positions = nnx.Embed(self.grid**2, width, embedding_init=EMBEDDING_INIT, rngs=rngs)
        self.transformer = clip.make_transformer(config, dtype, rngs)
        self.final_norm = layer_norm(width, config.layer_norm_eps, rngs)
        self.pool = AttentionPool(config, rngs=rngs)

    def hidden_states(
        self, pixels: Float[Array, "batch side side 3"], rngs: nnx.Rngs | None = None
    ) -> list[Float[Array, "batch patches width"]]:
        _, height, width, _ = pixels.shape
        if not height == width == (side := self.image_size):
            raise InputError(f"this SigLIP reads images of {side}×{side}, not {width}×{height}")
        patches = einops.rearrange(self.patches.embed(pixels), "b r c d -> b (r c) d")
        return self.transformer(patches + self.positions.embedding[...], rngs=rngs)

    def __call__(
        self, pixels: Float[Array, "batch side side 3"], rngs: nnx.Rngs | None = None
    ) -> tuple[Float[Array, "batch width"], Float[Array, "batch patches width"]]:
        """The embedding, and the middle layer's states, in which a patch is still about itself."""
        states = self.hidden_states(pixels, rngs)
        middle = states[len(states) // 2]
        middle /= jnp.sqrt(jnp.mean(middle**2, axis=-1, keepdims=True))
        return self.pool(self.final_norm(states[-1])), middle


class Siglip(nnx.Module):
    """The counterpart of transformers' `SiglipModel`."""

    TOWERS = (Tower("text", ("words", "text")), Tower("image", ("patches", "image")))

    def __init__(
        self, config: "SiglipConfig", *, dtype: DTypeLike = jnp.float32, rngs: nnx.Rngs
    ) -> None:
        self.width = config.vision_config.hidden_size
        self.text = SiglipText(config.text_config, dtype=dtype, rngs=rngs)
        self.vision = SiglipVision(config.vision_config, dtype=dtype, rngs=rngs)
        self.logit_scale, self.logit_bias = (nnx.Param(jnp.zeros(1)) for _ in range(2))

    @classmethod
    def from_pretrained(cls, source: str, dtype: DTypeLike = jnp.float32) -> "Siglip":
        """Loads a checkpoint in transformers' format, by hub name or from a folder."""
        checkpoint = HubCheckpoint(source)
        config = checkpoint.config("siglip")
        model = nnx.eval_shape(lambda: cls(config, dtype=dtype, rngs=nnx.Rngs(0)))
        load_tensors(model, checkpoint.tensors(), TENSOR_NAMES, source)
        return model

    def encode(self, tower: str, inputs: Inputs, rngs: nnx.Rngs | None = None) -> Features:
        """An embedding of length 1, and a row for each word or patch."""
        if tower == "text":
            embedding = self.text(inputs.tokens, inputs.lengths, rngs)
            return {"text": clip.unit_length(embedding), "words": self.text.tokens(inputs.tokens)}
        embedding, states = self.vision(inputs.pixels, rngs)
        return {"image": clip.unit_length(embedding), "patches": states}

    def similarities(self, inputs: Inputs) -> Float[Array, "texts images"]:
        """The logits on which SigLIP was pretrained."""
        text, image = (self.encode(tower, inputs)[tower] for tower in ("text", "image"))
        return jnp.exp(self.logit_scale[...]) * text @ image.T + self.logit_bias[...]
