"""From examples to the arrays that the neural baselines read."""

import functools
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import jax.numpy as jnp
import numpy as np
import tokenizers

from jaxvqa.data.images import Pixels, pixels_of
from jaxvqa.errors import InputError
from jaxvqa.models.baselines.spec import BaselineSpec
from jaxvqa.nn.transformer import Inputs
from jaxvqa.symbolic.questions import Example, Question

MAX_ASPECT_RATIO = 8
_CACHE_BYTES = 512 * 2**20
_CACHED_TEXTS = 20_000
_NO_IMAGE = np.zeros((1, 1, 3), np.uint8)
_DECODERS = ThreadPoolExecutor(thread_name_prefix="decode")  # Pillow releases the GIL


class Preprocessor:
    """Tokenizes and resizes on the host. Pixels stay bytes until `normalise`, on the device."""

    def __init__(self, spec: BaselineSpec) -> None:
        self._positions = spec.text_positions
        self._tokenizer = tokenizers.Tokenizer.from_str(spec.tokenizer)
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a question is only text
        self._encode = functools.lru_cache(_CACHED_TEXTS)(self._tokenizer.encode)
        self._unknown = self._tokenizer.token_to_id("[UNK]")
        self._warned: set[str] = set()
        self._processor = spec.make_image_processor()
        self._resized: dict[bytes, Pixels] = {}
        self._cached_bytes, self._cache_limit = 0, 0 if spec.frozen else _CACHE_BYTES

    def length(self, question: Question) -> int:
        return len(self._encode(question.text))

    def tokens(self, question: Question) -> list[int]:
        """The whole question's tokens. One that the model has no room for is refused, not cut."""
        encoding = self._encode(question.text)
        if len(encoding) > self._positions:
            raise InputError(
                f"question {question.question_index} ({question.text[:40]!r}...) is "
                f"{len(encoding)} tokens long, but the model has {self._positions} text positions; "
                f"train with --config.model.text_positions={len(encoding)} or more"
            )
        if self._unknown in (ids := encoding.ids):
            for token, (start, end) in zip(ids, encoding.offsets, strict=True):
                word = question.text[start:end].lower()
                if token == self._unknown and word not in self._warned:
                    logging.getLogger(__name__).warning("the model has never seen %r", word)
                    self._warned.add(word)
        return ids

    def __call__(self, examples: Sequence[Example], multiple: int, images: bool = True) -> Inputs:
        """A batch whose text is padded to a multiple of `multiple`, to limit recompilation."""
        texts = [self.tokens(example.question) for example in examples]
        pictures = (
            list(_DECODERS.map(self._pixels, examples)) if images else len(texts) * [_NO_IMAGE]
        )
        lengths = np.array([len(text) for text in texts], np.int32)
        sizes = np.array([image.shape[:2] for image in pictures], np.int32)
        length = min(lengths.max() + -lengths.max() % multiple, self._positions)
        tokens = np.zeros((len(examples), length), np.int32)
        pixels = np.zeros((len(examples), *sizes.max(axis=0), 3), np.uint8)
        for row, (text, image) in enumerate(zip(texts, pictures, strict=True)):
            tokens[row, : len(text)] = text
            pixels[row, : image.shape[0], : image.shape[1]] = image
        # These become JAX's arrays when they enter a jitted function.
        return Inputs(tokens, lengths, pixels, sizes)  # type: ignore[arg-type]

    def normalise(self, inputs: Inputs) -> Inputs:
        """The image processor's last two steps, in a form that can be jitted."""
        processor, pixels = self._processor, jnp.asarray(inputs.pixels, jnp.float32)
        if processor and processor.do_rescale:
            pixels *= processor.rescale_factor
        if processor and processor.do_normalize:
            pixels = (pixels - jnp.array(processor.image_mean)) / jnp.array(processor.image_std)
        return inputs._replace(pixels=pixels)

    def _pixels(self, example: Example) -> Pixels:
        if self._processor is None:
            return _NO_IMAGE
        if (data := example.image or b"") in self._resized:
            return self._resized[data]
        image, question = pixels_of(example), example.question
        # A sliver would be resized to nothing by ViLT's rule, and to gigabytes by CLIP's.
        if max(image.shape[:2]) > MAX_ASPECT_RATIO * min(image.shape[:2]):
            name = question.image_filename or f"image {question.image_index}"
            raise InputError(f"{name}: one side is over {MAX_ASPECT_RATIO} times the other")
        [resized] = self._processor(
            image,
            do_rescale=False,
            do_normalize=False,
            do_pad=False,
            input_data_format="channels_last",
        ).pixel_values
        resized = np.ascontiguousarray(resized.transpose(1, 2, 0))
        # A small model would otherwise spend as long on resizing as on learning.
        if self._cached_bytes < self._cache_limit:
            self._resized[data] = resized
            self._cached_bytes += len(data) + resized.nbytes
        return resized
