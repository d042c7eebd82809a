"""A small single-stream transformer over SigLIP's words and patches, in the manner of ViLT."""

import einops
import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxvqa.errors import InputError
from jaxvqa.models.baselines.towers import TowerClassifier
from jaxvqa.nn.siglip import Siglip
from jaxvqa.nn.towers import Features
from jaxvqa.nn.transformer import EMBEDDING_INIT, Block, Transformer, layer_norm
from jaxvqa.nn.whitening import Whitening

_COUNTS = 11  # the first answers of every baseline are 0 to 10
_HEADS = 4
_SUM_SCALE = 5  # about the square root of a question's length
_ZEROS = nnx.initializers.zeros

Words = Float[Array, "batch text _"]
Regions = Float[Array, "batch regions width"]  # a region is a block of 2×2 patches


def _identity_block(width: int, rngs: nnx.Rngs) -> Block:
    """It adds nothing at first, so it does not blur the regions before it has learned anything."""
    options: dict = {"activation": "gelu_pytorch_tanh", "epsilon": 1e-5, "dtype": jnp.float32}
    block = Block(width, _HEADS, 2 * width, **options, rngs=rngs)
    for layer in (block.output, block.contract):
        layer.kernel[...] *= 0
    return block


class Fusion(nnx.Module):
    """The hidden layers: words and regions in, and both out after they have met."""

    def __init__(
        self, backbone: Siglip, width: int, layers: int, components: int, rngs: nnx.Rngs
    ) -> None:
        self.grid, text = backbone.vision.grid, backbone.text
        if self.grid % 2:
            raise InputError(
                f"the fusion head joins patches in fours, and this grid has {self.grid} a side"
            )
        components = min(components, text.tokens.features, backbone.width)
        self.word_whitening = Whitening(1, text.tokens.features, components, rngs)
        self.patch_whitening = Whitening(self.grid**2, backbone.width, components, rngs)
        self.word_pairs = nnx.Linear(2 * components, width, rngs=rngs)
        self.patches = nnx.Linear(components, width, rngs=rngs)
        self.word_places, self.region_places = (
            nnx.Param(EMBEDDING_INIT(rngs.params(), (count, width)))
            for count in (text.positions.num_embeddings, self.grid**2 // 4)
        )
        self.gate = nnx.Linear(width, width, kernel_init=_ZEROS, rngs=rngs)
        self.transformer = Transformer([_identity_block(width, rngs) for _ in range(layers)])
        self.norm = layer_norm(width, 1e-5, rngs)

    def words(self, embeddings: Words) -> Words:
        """Each word is read with the one before it, which ties "red" to "cubes"."""
        x = self.word_whitening(embeddings)
        before = jnp.pad(x, ((0, 0), (1, 0), (0, 0)))[:, :-1]
        return jax.nn.gelu(self.word_pairs(jnp.concatenate([x, before], axis=-1)))

    def regions(self, patches: Float[Array, "batch patches _"]) -> Regions:
        x = jax.nn.gelu(self.patches(self.patch_whitening(patches)))
        return einops.reduce(x, "b (r y c x) d -> b (r c) d", "mean", r=self.grid // 2, y=2, x=2)

    def __call__(
        self, words: Words, real: Bool[Array, "batch text"], regions: Regions
    ) -> tuple[Words, Regions]:
        # Attention is slow to find which words name which regions. A product with the whole
        # question has a gradient towards that from the first step.
        question = words.sum(axis=1, where=real[..., None], keepdims=True) / _SUM_SCALE
        regions *= 1 + self.gate(question)
        text = words.shape[1]
        x = jnp.concatenate([words + self.word_places[:text], regions + self.region_places], axis=1)
        seen = jnp.pad(real, ((0, 0), (0, regions.shape[1])), constant_values=True)
        x = self.norm(self.transformer(x, seen[:, None])[-1])
        return x[:, :text], x[:, text:]


class CountingHead(nnx.Module):
    """Counts by a sum over regions. Both of its factors are learned from the answers alone.

    A region adds its share of an object, which the image alone decides, if the question keeps it.
    A count's logit falls with its distance from the sum. The words add to every answer's logit.
    """

    def __init__(self, fusion: Fusion, width: int, answers: int, rngs: nnx.Rngs) -> None:
        self.fusion = fusion
        # At first, 49 regions hold about four objects.
        self.share = nnx.Linear(width, 1, bias_init=nnx.initializers.constant(-2.0), rngs=rngs)
        self.kept = nnx.Linear(width, 1, bias_init=nnx.initializers.ones, rngs=rngs)
        self.sharpness = nnx.Param(jnp.zeros(()))
        self.answers = nnx.Linear(width, answers, kernel_init=_ZEROS, rngs=rngs)

    def __call__(
        self, features: Features, real: Bool[Array, "batch text"]
    ) -> Float[Array, "batch answers"]:
        regions = self.fusion.regions(features["patches"])
        words, fused = self.fusion(self.fusion.words(features["words"]), real, regions)
        count = (jax.nn.sigmoid(self.share(regions)) * jax.nn.sigmoid(self.kept(fused))).sum(axis=1)
        logits = self.answers(words.mean(axis=1, where=real[..., None]))
        distances = (count - jnp.arange(_COUNTS)) ** 2
        return logits.at[:, :_COUNTS].add(-jnp.exp(self.sharpness[...]) * distances / 2)


class FusionClassifier(TowerClassifier):
    READS = ("words", "patches")

    def __init__(
        self,
        backbone: Siglip,
        answers: int,
        *,
        width: int = 64,
        layers: int = 1,
        components: int = 96,
        rngs: nnx.Rngs,
    ) -> None:
        self.backbone = backbone
        fusion = Fusion(backbone, width, layers, components, rngs)
        self.head = CountingHead(fusion, width, answers, rngs)

    def calibrate(self, features: Features, lengths: Int[Array, " batch"]) -> None:
        """Sets the whitening from a sample, before training."""
        real = np.asarray(_real(features, lengths))
        self.head.fusion.word_whitening.fit(features["words"][real][:, None])
        self.head.fusion.patch_whitening.fit(features["patches"])

    def answer(
        self, features: Features, lengths: Int[Array, " batch"], rngs: nnx.Rngs | None = None
    ) -> Float[Array, "batch answers"]:
        return self.head(features, _real(features, lengths))


def _real(features: Features, lengths: Int[Array, " batch"]) -> Bool[Array, "batch text"]:
    return jnp.arange(features["words"].shape[1]) < lengths[:, None]
