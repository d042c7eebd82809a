"""OWL-ViT and SigLIP, from pixels and phrases to features. Each tower loads on first use."""

import functools
import types
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
import tokenizers
from flax import nnx
from jaxtyping import Float
from PIL import Image

from jaxvqa.data.datasets import chunks
from jaxvqa.errors import InputError
from jaxvqa.models.photographs import owlvit
from jaxvqa.models.photographs.prefix_trees import Tokens, prefix_trees
from jaxvqa.nn import siglip
from jaxvqa.nn.hub_weights import HubCheckpoint, TensorNames, load_tensors
from jaxvqa.nn.precision import round_kernels
from jaxvqa.symbolic.errors import InapplicableProgram

if TYPE_CHECKING:
    from transformers import PreTrainedConfig

Embedding = Float[np.ndarray, " embedding"]

# Each tower runs on inputs of one shape, so it compiles once.
_TREE_NODES = 256
_SIGLIP_PHRASES = 4


class _Network:
    MODEL_TYPE: str

    def __init__(self, checkpoint: HubCheckpoint, dtype: str) -> None:
        self._checkpoint, self._dtype = checkpoint, jnp.dtype(dtype)

    @functools.cached_property
    def _config(self) -> "PreTrainedConfig":
        return self._checkpoint.config(self.MODEL_TYPE)

    @functools.cached_property
    def _tokenizer(self) -> tokenizers.Tokenizer:
        tokenizer = self._checkpoint.tokenizer()
        tokenizer.encode_special_tokens = True  # "</s>" in a phrase is only text
        return tokenizer

    def _tokens(self, phrase: str) -> Tokens:
        try:
            tokens = tuple(self._tokenizer.encode(phrase).ids)
        except TypeError:  # as for the surrogates that stand for a shell's undecodable bytes
            raise InputError(f"the phrase {phrase!r} is not Unicode text") from None
        if len(tokens) > (positions := self._config.text_config.max_position_embeddings):
            raise InapplicableProgram(
                f"the phrase {phrase!r} is {len(tokens)} tokens long, but "
                f"{self._checkpoint.source} reads at most {positions}; use fewer words"
            )
        return tokens

    def _load(self, tower: Callable[..., Any], config: Any, names: TensorNames) -> Callable:
        """The tower with its weights, as a jitted function."""
        # Only shapes are needed. A real `nnx.Rngs` would make tracing them three times as slow.
        rngs = types.SimpleNamespace(params=lambda: jax.random.key(0))
        model = nnx.eval_shape(lambda: round_kernels(tower(config, dtype=self._dtype, rngs=rngs)))
        tensors = self._checkpoint.tensors(skip=names.unused)
        load_tensors(model, tensors, names, self._checkpoint.source)
        return functools.partial(_call, jax.tree.structure(model), jax.tree.leaves(model))

    def _load_for_images(
        self, tower: Callable[..., Any], config: Any, names: TensorNames
    ) -> Callable:
        """As `_load`, for one image of any size, which is squeezed into the tower's square."""
        processor, side = self._checkpoint.image_processor(), self._config.vision_config.image_size
        mean, deviation = (np.array(processor[k], np.float32) for k in ("image_mean", "image_std"))
        run = self._load(tower, config, names)

        def on_image(image: Image.Image) -> Any:
            pixels = np.asarray(image.resize((side, side), processor["resample"]))
            outputs = run(_normalised(pixels[None], mean, deviation))
            return jax.tree.map(lambda batch: np.asarray(batch)[0], outputs)

        return on_image


@jax.jit
def _normalised(pixels: jax.Array, mean: jax.Array, deviation: jax.Array) -> jax.Array:
    return (pixels / 255 - mean) / deviation


@jax.jit(static_argnums=0)
def _call(structure: Any, weights: list[jax.Array], *inputs: Any) -> Any:
    return jax.tree.unflatten(structure, weights)(*inputs)


class OwlVitNetwork(_Network):
    MODEL_TYPE = "owlvit"

    def detect(self, image: Image.Image) -> owlvit.Detections:
        return self._detector(image)

    def embed_phrases(self, phrases: Sequence[str]) -> Iterator[tuple[str, Embedding]]:
        """Each phrase with its embedding of length 1, in any order."""
        tokens = {phrase: self._tokens(phrase) for phrase in phrases}
        for tree in prefix_trees(tokens.values(), _TREE_NODES):
            embeddings = np.asarray(self._query_encoder(tree.tokens, tree.ancestors))
            for phrase, text in tokens.items():
                if text in tree.nodes:
                    yield phrase, embeddings[tree.nodes[text]]

    @functools.cached_property
    def _detector(self) -> Callable:
        return self._load_for_images(owlvit.Detector, self._config, owlvit.DETECTOR_NAMES)

    @functools.cached_property
    def _query_encoder(self) -> Callable:
        return self._load(owlvit.QueryEncoder, self._config, owlvit.QUERY_NAMES)


class SiglipNetwork(_Network):
    """The product of an image's embedding and a phrase's is their logit.

    For that, a phrase's is multiplied by SigLIP's scale and ends in its bias, and an image's in 1.
    """

    MODEL_TYPE = "siglip"

    def embed_image(self, image: Image.Image) -> Embedding:
        embedding, _ = self._vision(image)
        return np.append(embedding / np.linalg.norm(embedding), np.float32(1))

    def embed_phrases(self, phrases: Sequence[str]) -> Iterator[tuple[str, Embedding]]:
        """Each phrase with its embedding."""
        texts = {phrase: self._tokens(phrase) for phrase in phrases}
        shape = (_SIGLIP_PHRASES, self._config.text_config.max_position_embeddings)
        scale, bias = self._scale_and_bias
        for batch in chunks(texts, _SIGLIP_PHRASES):
            tokens, lengths = np.zeros(shape, np.int32), np.zeros(_SIGLIP_PHRASES, np.int32)
            for row, phrase in enumerate(batch):
                lengths[row] = len(texts[phrase])
                tokens[row, : lengths[row]] = texts[phrase]
            embeddings = np.asarray(self._text(tokens, lengths))
            for phrase, embedding in zip(batch, embeddings, strict=False):
                yield phrase, np.append(scale * embedding / np.linalg.norm(embedding), bias)

    @functools.cached_property
    def _scale_and_bias(self) -> tuple[np.ndarray, np.ndarray]:
        tensors = self._checkpoint.tensors(skip="(?!logit_).*")
        return np.exp(tensors["logit_scale"]), tensors["logit_bias"]

    @functools.cached_property
    def _vision(self) -> Callable:
        names = siglip.TENSOR_NAMES.of_part("vision", "vision_model")
        return self._load_for_images(siglip.SiglipVision, self._config.vision_config, names)

    @functools.cached_property
    def _text(self) -> Callable:
        names = siglip.TENSOR_NAMES.of_part("text", "text_model")
        return self._load(siglip.SiglipText, self._config.text_config, names)
