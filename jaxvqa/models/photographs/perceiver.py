"""Looks at any photograph: OWL-ViT finds and names its objects, and SigLIP judges crops of it.

What either network computes is kept on disk, by the content of the picture or by the phrase.
"""

import functools
import hashlib
import math
from collections.abc import Sequence

import numpy as np
import tqdm
from jaxtyping import Float
from PIL import Image

from jaxvqa.data.datasets import chunks
from jaxvqa.data.images import decode_reduced
from jaxvqa.errors import InputError
from jaxvqa.models.photographs.networks import Embedding, OwlVitNetwork, SiglipNetwork
from jaxvqa.models.photographs.owlvit import Detections
from jaxvqa.nn.feature_store import FeatureStore
from jaxvqa.nn.hub_weights import HubCheckpoint
from jaxvqa.nn.precision import fastest_dtype

OWLVIT = HubCheckpoint("google/owlvit-base-patch32", "cbc355fb364588351c5d51c7f74465e8e7ec6f72")
SIGLIP = HubCheckpoint("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed")

# Part of every store's name. Raise it when the same weights would give other features.
FEATURES_VERSION = 1
_LEAST_SIDE = 1500  # of a reduced picture; a crop a seventh as wide still fills SigLIP's square
_REMEMBERED = 8  # pictures, and lists of phrases
_PHRASES_A_WRITE = 64


class OpenPerceiver:
    """Perception with an open vocabulary. It fetches and loads a tower only for a new input.

    Args:
        owlvit: The detector's checkpoint.
        siglip: The checkpoint of the network that judges crops.
        dtype: The type of the matrix products: "float32", "bfloat16", or "auto" for the faster.
    """

    def __init__(
        self, owlvit: HubCheckpoint = OWLVIT, siglip: HubCheckpoint = SIGLIP, dtype: str = "auto"
    ) -> None:
        self.dtype = fastest_dtype(dtype)
        self._owlvit, self._siglip = (
            OwlVitNetwork(owlvit, self.dtype),
            SiglipNetwork(siglip, self.dtype),
        )
        self._pictures = _store("pictures", owlvit, self.dtype)
        self._crops = _store("crops", siglip, self.dtype)
        self._names = _Phrases(self._owlvit, _store("phrases", owlvit, self.dtype))
        self._captions = _Phrases(self._siglip, _store("phrases", siglip, self.dtype))
        self._look = functools.lru_cache(_REMEMBERED)(functools.partial(Photograph, self))

    def look(self, image: bytes, name: str = "the picture") -> "Photograph":
        """What there is to see in the bytes of a PNG, JPEG, WebP or BMP file of that `name`."""
        return self._look(image, name)

    def prepare(self, captions: Sequence[str]) -> None:
        """Does now what would hold up a later question: loads towers, and embeds these captions."""
        self._siglip.embed_image(Image.new("RGB", (1, 1)))
        for network in (self._owlvit, self._siglip):
            next(network.embed_phrases(["a photo"]))
        self._captions.embed(tuple(captions))


class Photograph:
    """A picture's boxes, and how well any phrase fits each. `OpenPerceiver.look` makes one.

    Attributes:
        size: The width and height of the upright picture.
        boxes: Left, top, right and bottom of all the detector's boxes, in the picture's pixels.
    """

    def __init__(self, perceiver: OpenPerceiver, image: bytes, name: str) -> None:
        self._perceiver, self._key = perceiver, hashlib.sha256(image).hexdigest()[:32]
        self._decode = functools.cache(lambda: decode_reduced(image, name, _LEAST_SIDE))
        if self._key not in (store := perceiver._pictures):
            pixels, size = self._decode()
            found = perceiver._owlvit.detect(Image.fromarray(pixels))
            found = found._replace(embeddings=found.embeddings.astype(np.float16))
            store.write({self._key: {"size": np.array(size), **found._asdict()}})
        detections = Detections._make(
            store.read(self._key, field).astype(np.float32) for field in Detections._fields
        )
        width, height = store.read(self._key, "size").tolist()
        self.size: tuple[int, int] = (width, height)
        self._shares = detections.boxes.clip(0, 1)
        self.boxes: Float[np.ndarray, "boxes 4"] = self._shares * np.tile(self.size, 2)
        self.boxes.setflags(write=False)  # whoever looks at the picture next gets this array too
        self._crops: dict[int | None, Embedding] = {}
        self._name_logits = functools.lru_cache(_REMEMBERED)(
            lambda phrases: detections.logits(perceiver._names.embed(phrases))
        )

    def name_logits(self, phrases: Sequence[str]) -> Float[np.ndarray, "boxes phrases"]:
        """OWL-ViT's logit that each box holds what each phrase names."""
        if not len(phrases):
            return np.zeros((len(self.boxes), 0), np.float32)
        return self._name_logits(_as_tuple(phrases)).copy()

    def crop_logits(
        self, boxes: Sequence[int | None], phrases: Sequence[str]
    ) -> Float[np.ndarray, "crops phrases"]:
        """SigLIP's logit that each phrase is a caption of each crop.

        Args:
            boxes: Indices of `self.boxes`. None is the whole picture.
            phrases: Whole captions, such as "a photo of a red car".
        """
        if not len(boxes) or not len(phrases):
            return np.zeros((len(boxes), len(phrases)), np.float32)
        captions = self._perceiver._captions.embed(_as_tuple(phrases))
        self._crops |= {box: self._embed_crop(box) for box in boxes if box not in self._crops}
        return np.stack([self._crops[box] for box in boxes]) @ captions.T

    def _embed_crop(self, index: int | None) -> Embedding:
        if index is not None and not 0 <= index < len(self.boxes):
            raise InputError(f"there is no box {index}; the picture has {len(self.boxes)}")
        shares = [0, 0, 1, 1] if index is None else self._shares[index].tolist()
        if (key := f"{self._key} {shares}") not in (store := self._perceiver._crops):
            embedding = self._perceiver._siglip.embed_image(self._crop(*shares))
            store.write({key: {"embedding": embedding}})
        return store.read(key, "embedding")

    def _crop(self, left: float, top: float, right: float, bottom: float) -> Image.Image:
        """Every pixel that the box touches, and at least one."""
        pixels, _ = self._decode()

        def span(start: float, stop: float, length: int) -> slice:
            first = min(math.floor(start * length), length - 1)
            return slice(first, max(math.ceil(stop * length), first + 1))

        height, width, _ = pixels.shape
        return Image.fromarray(pixels[span(top, bottom, height), span(left, right, width)])


class _Phrases:
    """A network's embeddings of phrases: from memory, else from disk, else computed."""

    def __init__(self, network: OwlVitNetwork | SiglipNetwork, store: FeatureStore) -> None:
        self._network, self._store = network, store
        self._known: dict[str, Embedding] = {}
        self.embed = functools.lru_cache(_REMEMBERED)(self._stack)

    def _stack(self, phrases: tuple[str, ...]) -> Float[np.ndarray, "phrases embedding"]:
        keys = {phrase: ascii(str(phrase)) for phrase in phrases if phrase not in self._known}
        if new := [phrase for phrase, key in keys.items() if key not in self._store]:
            embedded = self._network.embed_phrases(new)
            shown = tqdm.tqdm(embedded, "new phrases", len(new), leave=False, disable=None, delay=2)
            for batch in chunks(shown, _PHRASES_A_WRITE):
                self._store.write({keys[phrase]: {"embedding": row} for phrase, row in batch})
        self._known |= {phrase: self._store.read(key, "embedding") for phrase, key in keys.items()}
        return np.stack([self._known[phrase] for phrase in phrases])


def _as_tuple(phrases: Sequence[str]) -> tuple[str, ...]:
    if isinstance(phrases, str):
        raise InputError(f"expected a list of phrases, not the one string {phrases!r}")
    return tuple(phrases)


def _store(content: str, checkpoint: HubCheckpoint, dtype: str) -> FeatureStore:
    weights = checkpoint.revision or checkpoint.whole_digest()
    return FeatureStore([content, FEATURES_VERSION, weights, dtype])
