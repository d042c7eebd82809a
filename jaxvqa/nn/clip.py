"""CLIP (Radford et al., 2021): a text tower and an image tower."""

from typing import TYPE_CHECKING

import einops
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int

from jaxvqa.errors import InputError
from jaxvqa.nn.hub_weights import HubCheckpoint, TensorNames, load_tensors
from jaxvqa.nn.towers import Features, Tower
from jaxvqa.nn.transformer import (
    EMBEDDING_INIT,
    Block,
    Inputs,
    PatchEmbedding,
    Transformer,
    layer_norm,
)

if TYPE_CHECKING:
    from transformers import CLIPConfig, CLIPTextConfig, CLIPVisionConfig, PreTrainedConfig

TENSOR_NAMES = TensorNames(
    renames=(
        (r"^text\.(tokens|positions)", r"text_model.embeddings.\1"),
        (r"^vision\.(patches|positions|class_embedding)", r"vision_model.embeddings.\1"),
        (r"^(text|vision)\.transformer\.blocks", r"\1_model.encoder.layers"),
        (r"^text\.final_norm", "text_model.final_layer_norm"),
        (r"^vision\.first_norm", "vision_model.pre_layrnorm"),  # sic
        (r"^vision\.final_norm", "vision_model.post_layernorm"),
        (r"\.(token|position|patch)e?s\.", r".\1_embedding."),
        (r"\.attention_norm", ".layer_norm1"),
        (r"\.query", ".self_attn.q_proj"),
        (r"\.key", ".self_attn.k_proj"),
        (r"\.value", ".self_attn.v_proj"),
        (r"\.output", ".self_attn.out_proj"),
        (r"\.mlp_norm", ".layer_norm2"),
        (r"\.expand", ".mlp.fc1"),
        (r"\.contract", ".mlp.fc2"),
    ),
    # Older files store the constant 0, 1, 2, ... among the weights.
    unused=r"(text|vision)_model\.embeddings\.position_ids",
)


def make_transformer(config: "PreTrainedConfig", dtype: DTypeLike, rngs: nnx.Rngs) -> Transformer:
    return Transformer(
        [
            Block(
                config.hidden_size,
                config.num_attention_heads,
                config.intermediate_size,
                activation=config.hidden_act,
                epsilon=config.layer_norm_eps,
                attention_dropout=config.attention_dropout,
                dtype=dtype,
                rngs=rngs,
            )
            for _ in range(config.num_hidden_layers)
        ]
    )


class ClipText(nnx.Module):
    """A causal transformer, read at the end-of-text token."""

    def __init__(self, config: "CLIPTextConfig", *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        width, positions = config.hidden_size, config.max_position_embeddings
        self.tokens = nnx.Embed(config.vocab_size, width, embedding_init=EMBEDDING_INIT, rngs=rngs)
        self.positions = nnx.Embed(positions, width, embedding_init=EMBEDDING_INIT, rngs=rngs)
        self.transformer = make_transformer(config, dtype, rngs)
        self.final_norm = layer_norm(width, config.layer_norm_eps, rngs)

    def hidden_states(
        self, tokens: Int[Array, "batch text"], rngs: nnx.Rngs | None = None
    ) -> list[Float[Array, "batch text width"]]:
        length = tokens.shape[1]
        x = self.tokens(tokens) + self.positions.embedding[:length]
        # Padding comes last, so the causal mask already hides it from every real token.
        return self.transformer(x, jnp.tri(length, dtype=bool)[None], rngs=rngs)

    def __call__(
        self,
        tokens: Int[Array, "batch text"],
        lengths: Int[Array, " batch"],
        rngs: nnx.Rngs | None = None,
    ) -> Float[Array, "batch width"]:
        states = self.hidden_states(tokens, rngs)[-1]
        return self.final_norm(jnp.take_along_axis(states, lengths[:, None, None] - 1, 1)[:, 0])

    def read_tree(
        self, tokens: Int[Array, " nodes"], ancestors: Bool[Array, "nodes nodes"]
    ) -> Float[Array, "nodes width"]:
        """Reads the prefix tree of many texts, so that a beginning they share is computed once.

        Row i of `ancestors` marks the path from the root to node i, both included.
        """
        x = self.tokens(tokens) + self.positions(ancestors.sum(axis=1) - 1)
        return self.final_norm(self.transformer(x[None], ancestors[None])[-1][0])


class ClipVision(nnx.Module):
    """A vision transformer over a square image, read at its class token."""

    def __init__(self, config: "CLIPVisionConfig", *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        width, patch = config.hidden_size, config.patch_size
        positions = 1 + (config.image_size // patch) ** 2
        self.image_size = config.image_size
        self.patches = PatchEmbedding(patch, width, use_bias=False, dtype=dtype, rngs=rngs)
        self.class_embedding = nnx.Param(EMBEDDING_INIT(rngs.params(), (width,)))
        self.positions = nnx.Embed(positions, width, embedding_init=EMBEDDING_INIT, rngs=rngs)
        self.first_norm = layer_norm(width, config.layer_norm_eps, rngs)
        self.transformer = make_transformer(config, dtype, rngs)
        self.final_norm = layer_norm(width, config.layer_norm_eps, rngs)

    def hidden_states(
        self,
        pixels: Float[Array, "batch side side 3"],
        rngs: nnx.Rngs | None = None,
        *,
        first_only: bool = False,
    ) -> list[Float[Array, "batch _ width"]]:
        batch, height, width, _ = pixels.shape
        if not height == width == self.image_size:
            side = self.image_size
            raise InputError(f"this CLIP reads images of {side}×{side}, not {width}×{height}")
        patches = einops.rearrange(self.patches.embed(pixels), "b r c d -> b (r c) d")
        first = einops.repeat(self.class_embedding[...], "d -> b 1 d", b=batch)
        x = jnp.concatenate([first, patches], axis=1) + self.positions.embedding[...]
        return self.transformer(self.first_norm(x), first_only=first_only, rngs=rngs)

    def __call__(
        self, pixels: Float[Array, "batch side side 3"], rngs: nnx.Rngs | None = None
    ) -> Float[Array, "batch width"]:
        return self.final_norm(self.hidden_states(pixels, rngs, first_only=True)[-1][:, 0])


class Clip(nnx.Module):
    """The counterpart of transformers' `CLIPModel`."""

    TOWERS = (Tower("text", ("text",)), Tower("image", ("image",)))

    def __init__(
        self, config: "CLIPConfig", *, dtype: DTypeLike = jnp.float32, rngs: nnx.Rngs
    ) -> None:
        def projection(width: int) -> nnx.Linear:
            return nnx.Linear(width, config.projection_dim, use_bias=False, rngs=rngs)

        self.width = config.projection_dim
        self.text = ClipText(config.text_config, dtype=dtype, rngs=rngs)
        self.vision = ClipVision(config.vision_config, dtype=dtype, rngs=rngs)
        self.text_projection = projection(config.text_config.hidden_size)
        self.visual_projection = projection(config.vision_config.hidden_size)
        self.logit_scale = nnx.Param(jnp.float32(config.logit_scale_init_value))

    @classmethod
    def from_pretrained(cls, source: str, dtype: DTypeLike = jnp.float32) -> "Clip":
        """Loads a checkpoint in transformers' format, by hub name or from a folder."""
        checkpoint = HubCheckpoint(source)
        config = checkpoint.config("clip")
        model = nnx.eval_shape(lambda: cls(config, dtype=dtype, rngs=nnx.Rngs(0)))
        load_tensors(model, checkpoint.tensors(), TENSOR_NAMES, source)
        return model

    def __call__(
        self, inputs: Inputs, rngs: nnx.Rngs | None = None
    ) -> tuple[Float[Array, "batch embedding"], Float[Array, "batch embedding"]]:
        """The embeddings of the texts and of the images, each of length 1."""
        return self.encode("text", inputs, rngs)["text"], self.encode("image", inputs, rngs)[
            "image"
        ]

    def encode(self, tower: str, inputs: Inputs, rngs: nnx.Rngs | None = None) -> Features:
        if tower == "text":
            embedding = self.text_projection(self.text(inputs.tokens, inputs.lengths, rngs))
        else:
            embedding = self.visual_projection(self.vision(inputs.pixels, rngs))
        return {tower: unit_length(embedding)}

    def similarities(self, inputs: Inputs) -> Float[Array, "texts images"]:
        """The contrastive logits on which CLIP was pretrained."""
        text, image = self(inputs)
        return jnp.exp(self.logit_scale[...]) * text @ image.T


def unit_length(x: Array) -> Array:
    return x / jnp.linalg.norm(x, axis=-1, keepdims=True)
