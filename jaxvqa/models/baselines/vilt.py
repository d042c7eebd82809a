"""ViLT (Kim et al., 2021): one transformer over a question's tokens and an image's patches."""

from typing import TYPE_CHECKING

import einops
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int

from jaxvqa.errors import InputError
from jaxvqa.models.baselines.towers import TowerClassifier
from jaxvqa.nn.hub_weights import HubCheckpoint, TensorNames, load_tensors
from jaxvqa.nn.towers import Features, Tower
from jaxvqa.nn.transformer import (
    ACTIVATIONS,
    EMBEDDING_INIT,
    Block,
    Inputs,
    PatchEmbedding,
    Transformer,
    dropout,
    layer_norm,
)

if TYPE_CHECKING:
    from transformers import ViltConfig

TENSOR_NAMES = TensorNames(
    renames=(
        (r"^tokens", "embeddings.text_embeddings.word_embeddings"),
        (r"^text_positions", "embeddings.text_embeddings.position_embeddings"),
        (r"^segments", "embeddings.text_embeddings.token_type_embeddings"),
        (r"^text_norm", "embeddings.text_embeddings.LayerNorm"),
        (r"^patches", "embeddings.patch_embeddings.projection"),
        (r"^class_embedding", "embeddings.cls_token"),
        (r"^image_positions", "embeddings.position_embeddings"),
        (r"^modalities", "embeddings.token_type_embeddings"),
        (r"^transformer\.blocks", "encoder.layer"),
        (r"^final_norm", "layernorm"),
        (r"^pooler", "pooler.dense"),
        (r"\.attention_norm", ".layernorm_before"),
        (r"\.(query|key|value)", r".attention.attention.\1"),
        (r"\.output", ".attention.output.dense"),
        (r"\.mlp_norm", ".layernorm_after"),
        (r"\.expand", ".intermediate.dense"),
        (r"\.contract", ".output.dense"),
    ),
    # The heads of other tasks, and constants that older files store among the weights.
    unused=(
        r"(mlm_score|itm_score|rank_output|classifier)\..*"
        r"|embeddings\.text_embeddings\.(position_ids|token_type_ids)"
    ),
    prefix="vilt.",
)


def _interpolation(sizes: Int[Array, " batch"], padded: int, source: int) -> Array:
    """Weights, [batch, padded, source], of linear interpolation from `source` points to `sizes`.

    The two ends stay in place (PyTorch's `align_corners`), which `jax.image.resize` cannot do;
    and here the sizes are data, so images of different shapes share a batch and a compilation.
    """
    at = jnp.arange(padded) * (source - 1) / jnp.maximum(sizes[:, None] - 1, 1)
    return jnp.maximum(0.0, 1 - jnp.abs(at[..., None] - jnp.arange(source)))


class Vilt(nnx.Module):
    """The counterpart of transformers' `ViltModel`.

    That one shuffles the patches, which attention cannot notice; here they stay in raster order.
    """

    TOWERS = (Tower("both", ("pooled",)),)

    def __init__(
        self, config: "ViltConfig", *, dtype: DTypeLike = jnp.float32, rngs: nnx.Rngs
    ) -> None:
        if config.max_image_length >= 0:
            raise InputError(
                f"max_image_length is {config.max_image_length}, which keeps a random sample of "
                "the patches; set it to -1 in the model's config.json to read them all"
            )
        width, epsilon = config.hidden_size, config.layer_norm_eps

        def embedding(count: int) -> nnx.Embed:
            return nnx.Embed(count, width, embedding_init=EMBEDDING_INIT, rngs=rngs)

        self.grid = config.image_size // config.patch_size
        self.dropout_rate = config.hidden_dropout_prob
        self.tokens = embedding(config.vocab_size)
        self.text_positions = embedding(config.max_position_embeddings)
        self.segments = embedding(config.type_vocab_size)
        self.text_norm = layer_norm(width, epsilon, rngs)
        self.patches = PatchEmbedding(
            config.patch_size, width, use_bias=True, dtype=dtype, rngs=rngs
        )
        self.class_embedding = nnx.Param(EMBEDDING_INIT(rngs.params(), (1, 1, width)))
        self.image_positions = nnx.Param(
            EMBEDDING_INIT(rngs.params(), (1, 1 + self.grid**2, width))
        )
        self.modalities = embedding(config.modality_type_vocab_size)
        self.transformer = Transformer(
            [
                Block(
                    width,
                    config.num_attention_heads,
                    config.intermediate_size,
                    activation=config.hidden_act,
                    epsilon=epsilon,
                    qkv_bias=config.qkv_bias,
                    attention_dropout=config.attention_probs_dropout_prob,
                    residual_dropout=config.hidden_dropout_prob,
                    dtype=dtype,
                    rngs=rngs,
                )
                for _ in range(config.num_hidden_layers)
            ]
        )
        self.final_norm = layer_norm(width, epsilon, rngs)
        self.pooler = nnx.Linear(width, width, rngs=rngs)

    @classmethod
    def from_pretrained(cls, source: str, dtype: DTypeLike = jnp.float32) -> "Vilt":
        """Loads a checkpoint in transformers' format, by hub name or from a folder."""
        checkpoint = HubCheckpoint(source)
        config = checkpoint.config("vilt")
        model = nnx.eval_shape(lambda: cls(config, dtype=dtype, rngs=nnx.Rngs(0)))
        load_tensors(model, checkpoint.tensors(), TENSOR_NAMES, source)
        return model

    def _embed_text(
        self, inputs: Inputs
    ) -> tuple[Float[Array, "batch text width"], Bool[Array, "batch text"]]:
        length = inputs.tokens.shape[1]
        x = self.tokens(inputs.tokens) + self.segments.embedding[0]
        x = self.text_norm(x + self.text_positions.embedding[:length])
        return x, jnp.arange(length) < inputs.lengths[:, None]

    def _embed_image(
        self, inputs: Inputs
    ) -> tuple[Float[Array, "batch patches width"], Bool[Array, "batch patches"]]:
        patches = self.patches.embed(inputs.pixels)
        batch, rows, columns, _ = patches.shape
        heights, widths = (inputs.image_sizes // self.patches.size).T
        patches += jnp.einsum(
            "bry,bcx,yxd->brcd",
            _interpolation(heights, rows, self.grid),
            _interpolation(widths, columns, self.grid),
            self.image_positions[0, 1:].reshape(self.grid, self.grid, -1),
        )
        real = (jnp.arange(rows)[:, None] < heights[:, None, None]) & (
            jnp.arange(columns) < widths[:, None, None]
        )
        first = jnp.repeat(self.class_embedding[...] + self.image_positions[:, :1], batch, axis=0)
        x, _ = einops.pack([first, patches], "batch * width")
        mask, _ = einops.pack([jnp.ones(batch, bool), real], "batch *")
        return x, mask

    def hidden_states(
        self, inputs: Inputs, rngs: nnx.Rngs | None = None, *, first_only: bool = False
    ) -> list[Float[Array, "batch _ width"]]:
        """Each layer's states: the tokens, the image's class token, then the patches."""
        text, text_mask = self._embed_text(inputs)
        image, image_mask = self._embed_image(inputs)
        parts = [
            dropout(part, self.dropout_rate, rngs) + self.modalities.embedding[modality]
            for modality, part in enumerate([text, image])
        ]
        mask = jnp.concatenate([text_mask, image_mask], axis=1)[:, None]
        return self.transformer(jnp.concatenate(parts, 1), mask, first_only=first_only, rngs=rngs)

    def __call__(self, inputs: Inputs, rngs: nnx.Rngs | None = None) -> Float[Array, "batch width"]:
        first = self.hidden_states(inputs, rngs, first_only=True)[-1][:, 0]
        return jnp.tanh(self.pooler(self.final_norm(first)))

    def encode(self, tower: str, inputs: Inputs, rngs: nnx.Rngs | None = None) -> Features:
        return {"pooled": self(inputs, rngs)}


class ViltClassifier(TowerClassifier):
    """ViLT with the head that its authors use for question answering."""

    READS = ("pooled",)

    def __init__(self, backbone: Vilt, answers: int, *, rngs: nnx.Rngs) -> None:
        width = backbone.pooler.out_features
        self.backbone = backbone
        self.head = nnx.Sequential(
            nnx.Linear(width, 2 * width, kernel_init=EMBEDDING_INIT, rngs=rngs),
            layer_norm(2 * width, 1e-5, rngs),  # PyTorch's default, unlike the backbone's
            ACTIVATIONS["gelu"],
            nnx.Linear(2 * width, answers, kernel_init=EMBEDDING_INIT, rngs=rngs),
        )

    def answer(
        self, features: Features, lengths: Int[Array, " batch"], rngs: nnx.Rngs | None = None
    ) -> Float[Array, "batch answers"]:
        return self.head(features["pooled"].astype(jnp.float32))
