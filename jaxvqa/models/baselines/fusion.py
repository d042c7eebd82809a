"""A small single-stream transformer over SigLIP's words and patches, in the manner of ViLT."""

import einops
import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from jaxvqa.errors import InputError
from jaxvqa.models.baselines.siglip import Siglip
from jaxvqa.models.baselines.towers import Features, TowerClassifier
from jaxvqa.nn.transformer import EMBEDDING_INIT, Block, Transformer, dropout, layer_norm

_COUNTS = 11  # the first answers of every baseline are 0 to 10


class Whitening(nnx.Module):
    """Centres each position, and keeps the principal components at unit variance.

    Most of a patch's state says where it is, and a few directions hold most of the rest. It is set
    from a sample and never trained. Until then it is a random projection.
    """

    def __init__(self, positions: int, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.mean = nnx.BatchStat(jnp.zeros((positions, inputs)))
        self.axes = nnx.BatchStat(
            jax.random.normal(rngs.params(), (inputs, outputs)) * inputs**-0.5
        )

    def fit(self, states: Float[np.ndarray, "rows positions width"], real: np.ndarray) -> None:
        states = np.asarray(states, np.float32)
        mean = states.mean(0) if len(self.mean) > 1 else states[real].mean(0, keepdims=True)
        rows = (states - mean)[real]
        variances, axes = (x[..., ::-1] for x in np.linalg.eigh(rows.T @ rows / len(rows)))
        kept = self.axes.shape[1]
        scales = (variances[:kept].clip(0) + 0.01 * variances[0] + 1e-12) ** -0.5
        self.mean[...], self.axes[...] = jnp.asarray(mean), jnp.asarray(axes[:, :kept] * scales)

    def __call__(
        self, states: Float[Array, "batch positions _"]
    ) -> Float[Array, "batch positions _"]:
        return states.astype(jnp.float32) @ self.axes[...] - self.mean[...] @ self.axes[...]


class Fusion(nnx.Module):
    def __init__(
        self,
        backbone: Siglip,
        answers: int,
        width: int,
        layers: int,
        components: int,
        rngs: nnx.Rngs,
    ) -> None:
        if (grid := backbone.vision.grid) % 2:
            raise InputError(
                f"the fusion head joins patches in fours, and this grid has {grid} a side"
            )
        words, patches = backbone.text.tokens.features, backbone.width
        components, self.grid = min(components, words, patches), grid
        self.word_whitening = Whitening(1, words, components, rngs)
        self.patch_whitening = Whitening(grid**2, patches, components, rngs)
        self.words = nnx.Linear(components, width, rngs=rngs)
        self.patches = nnx.Linear(components, width, rngs=rngs)
        self.positions = nnx.Param(EMBEDDING_INIT(rngs.params(), (grid**2 // 4, width)))
        options: dict = {"activation": "gelu_pytorch_tanh", "epsilon": 1e-5, "dtype": jnp.float32}
        self.transformer = Transformer(
            [Block(width, 4, 2 * width, **options, rngs=rngs) for _ in range(layers)]
        )
        self.norm = layer_norm(width, 1e-5, rngs)
        self.presence = nnx.Linear(width, 1, bias_init=nnx.initializers.constant(-2.0), rngs=rngs)
        self.sharpness = nnx.Param(jnp.zeros(()))
        self.answers = nnx.Linear(width, answers, kernel_init=nnx.initializers.zeros, rngs=rngs)


class FusionClassifier(TowerClassifier):
    """The question's words and the image's patches attend to each other in a few small blocks.

    Each patch then says how much of an object it adds to the count, and a count's logit falls with
    its distance from their sum. A linear layer over the words adds to every answer's logit.
    """

    READS = ("words", "patches")

    def __init__(
        self,
        backbone: Siglip,
        answers: int,
        *,
        width: int = 64,
        layers: int = 2,
        components: int = 128,
        dropout_rate: float = 0.1,
        rngs: nnx.Rngs,
    ) -> None:
        self.backbone, self.dropout_rate = backbone, dropout_rate
        self.head = Fusion(backbone, answers, width, layers, components, rngs)

    def calibrate(self, features: Features, lengths: Int[Array, " batch"]) -> None:
        words, patches = features["words"], features["patches"]
        self.head.word_whitening.fit(
            words, np.arange(words.shape[1]) < np.asarray(lengths)[:, None]
        )
        self.head.patch_whitening.fit(patches, np.ones(patches.shape[:2], bool))

    def answer(
        self, features: Features, lengths: Int[Array, " batch"], rngs: nnx.Rngs | None = None
    ) -> Float[Array, "batch answers"]:
        head, text = self.head, features["words"].shape[1]
        words = head.words(head.word_whitening(features["words"]))
        patches = jax.nn.gelu(head.patches(head.patch_whitening(features["patches"])))
        patches = einops.reduce(
            patches, "b (r y c x) d -> b (r c) d", "mean", r=head.grid // 2, y=2, x=2
        )
        x = jnp.concatenate(
            [words, dropout(patches, self.dropout_rate, rngs) + head.positions], axis=1
        )
        places = jnp.arange(x.shape[1])
        real = (places < lengths[:, None]) | (places >= text)
        x = head.norm(head.transformer(x, real[:, None], rngs=rngs)[-1])
        count = jax.nn.sigmoid(head.presence(x[:, text:])).sum(axis=1)
        logits = head.answers(x[:, :text].mean(axis=1, where=real[:, :text, None]))
        distances = (count - jnp.arange(_COUNTS)) ** 2
        return logits.at[:, :_COUNTS].add(-jnp.exp(head.sharpness[...]) * distances / 2)
