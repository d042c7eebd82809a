"""Which baselines there are, and how a config becomes one."""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jax.numpy as jnp
import tokenizers
from flax import nnx
from tokenizers import models, normalizers, pre_tokenizers, processors

from jaxvqa.data.vocabulary import MAX_WORDS
from jaxvqa.errors import InputError, check_choice
from jaxvqa.models.baselines.clip import ClipClassifier
from jaxvqa.models.baselines.fusion import FusionClassifier
from jaxvqa.models.baselines.question_only import QuestionOnly
from jaxvqa.models.baselines.towers import TowerClassifier
from jaxvqa.models.baselines.vilt import Vilt, ViltClassifier
from jaxvqa.nn.clip import Clip, ClipText
from jaxvqa.nn.hub_weights import HubCheckpoint
from jaxvqa.nn.own_networks import construct, options_of
from jaxvqa.nn.precision import training_dtype
from jaxvqa.nn.siglip import Siglip
from jaxvqa.nn.towers import Tower
from jaxvqa.nn.transformer import extend_positions
from jaxvqa.symbolic.questions import Answer, Question

if TYPE_CHECKING:
    from transformers import PreTrainedConfig

Baseline = TowerClassifier | QuestionOnly


class _Parts(NamedTuple):
    backbone: Any
    classifier: Any
    model_type: str  # in transformers, like the image processor
    image_processor: str | None


_PARTS = {
    "clip": _Parts(Clip, ClipClassifier, "clip", "CLIPImageProcessorPil"),
    "vilt": _Parts(Vilt, ViltClassifier, "vilt", "ViltImageProcessorPil"),
    "siglip": _Parts(Siglip, ClipClassifier, "siglip", "SiglipImageProcessorPil"),
    "siglip_fusion": _Parts(Siglip, FusionClassifier, "siglip", "SiglipImageProcessorPil"),
    "question_only": _Parts(ClipText, QuestionOnly, "clip_text_model", None),
    "own": _Parts(None, None, "", "ViTImageProcessorPil"),
}
_COUNTS = range(11)
_SPECIAL_TOKENS = _START, _END, _UNKNOWN = ("[START]", "[END]", "[UNK]")


@dataclasses.dataclass(frozen=True)
class BaselineSpec:
    """All of a baseline but its weights, as JSON. Checkpoints hold it."""

    kind: str
    architecture: dict[str, Any]  # the fields of its config in transformers
    head: dict[str, Any]  # options of the classifier
    answers: list[Answer]
    tokenizer: str  # as the tokenizers library saves it
    image_processor: dict[str, Any] | None
    frozen: dict[str, str] | None = None  # the "source" and "sha256" of towers that are not trained
    native_positions: int | None = None  # SigLIP pads to this length, however its table is extended

    @classmethod
    def from_config(cls, model: Mapping[str, Any], questions: Iterable[Question]) -> "BaselineSpec":
        """The baseline that `config.model` describes, with the answers of these questions."""
        questions = list(questions)
        others = {q.answer for q in questions if q.answer is not None}.difference(_COUNTS)
        answers = [*_COUNTS, *sorted(others, key=lambda answer: (isinstance(answer, str), answer))]
        if "network" in model:
            tokenizer = _word_tokenizer(question.text for question in questions)
            text = {"vocab_size": tokenizer.get_vocab_size(), "max_position_embeddings": MAX_WORDS}
            options, processor = options_of(model), model["image_processor"]
            return cls("own", text, options, answers, tokenizer.to_str(), processor)
        kind, source = model["kind"], model["pretrained"]
        check_choice("baseline", kind, [name for name in _PARTS if name != "own"])
        if source:
            if kind == "question_only" or model.get("architecture"):
                raise InputError(
                    "this config gives its own architecture and trains from scratch; use a "
                    "config such as clip_1hop or vilt_1hop with config.model.pretrained"
                )
            checkpoint = HubCheckpoint(source)
            config = checkpoint.config(_PARTS[kind].model_type)
            tokenizer, processor = checkpoint.tokenizer(), checkpoint.image_processor()
            if (words := tokenizer.get_vocab_size()) > _text(config).vocab_size:
                raise InputError(
                    f"{source}: the tokenizer has {words} tokens, "
                    f"but the model only {_text(config).vocab_size}"
                )
        elif model.get("architecture"):
            config = _config(kind, model["architecture"])
            tokenizer = _word_tokenizer(question.text for question in questions)
            processor = model.get("image_processor", {})
            _text(config).vocab_size = tokenizer.get_vocab_size()
            _text(config).bos_token_id, _text(config).eos_token_id = 0, 1
        else:
            raise InputError("config.model.pretrained is empty; give a hub name or a folder")
        native = _text(config).max_position_embeddings if config.model_type == "siglip" else None
        if positions := model["text_positions"]:
            if positions < _text(config).max_position_embeddings:
                raise InputError(
                    f"config.model.text_positions is {positions}, but can only extend the "
                    f"model's {_text(config).max_position_embeddings}"
                )
            _text(config).max_position_embeddings = positions
        architecture = config.to_dict()
        architecture.pop("transformers_version", None)
        head, processor = (
            dict(model.get("head", {})),
            processor if _PARTS[kind].image_processor else None,
        )
        frozen = _frozen(source) if model.get("frozen") else None
        return cls(kind, architecture, head, answers, tokenizer.to_str(), processor, frozen, native)

    @property
    def reads(self) -> tuple[str, ...]:
        return _PARTS[self.kind].classifier.READS

    @property
    def towers(self) -> tuple[Tower, ...]:
        return tuple(tower.up_to(self.reads) for tower in _PARTS[self.kind].backbone.TOWERS)

    @property
    def text_positions(self) -> int:
        return self.architecture.get("text_config", self.architecture)["max_position_embeddings"]

    def make_image_processor(self) -> Any:
        if (name := _PARTS[self.kind].image_processor) is None:
            return None
        import transformers

        return getattr(transformers, name).from_dict(self.image_processor)

    def make_model(
        self, seed: int = 0, dtype: str = "auto", pretrained: str = "", network: type | None = None
    ) -> Baseline:
        """A user's `network`, or a random head over a pretrained backbone or a random one."""
        rngs = nnx.Rngs(seed)
        if network:
            sizes = (self.architecture["vocab_size"], len(self.answers))
            return construct(network, *sizes, options=self.head, rngs=rngs)
        dtype = training_dtype(dtype)
        if self.frozen:  # the head needs only the towers' sizes
            backbone = nnx.eval_shape(lambda: self.make_backbone(dtype))
        else:
            backbone = self.make_backbone(dtype, pretrained, rngs)
        model = _PARTS[self.kind].classifier(backbone, len(self.answers), **self.head, rngs=rngs)
        if self.frozen:
            model.backbone = None
        return model

    def make_backbone(self, dtype: str, pretrained: str = "", rngs: nnx.Rngs | None = None) -> Any:
        kind = _PARTS[self.kind]
        if pretrained:
            backbone = kind.backbone.from_pretrained(pretrained, jnp.dtype(dtype))
        else:
            config = _config(self.kind, self.architecture)
            _text(config).max_position_embeddings = self.native_positions or self.text_positions
            backbone = kind.backbone(config, dtype=jnp.dtype(dtype), rngs=rngs or nnx.Rngs(0))
        text = getattr(backbone, "text", backbone)
        table = text.text_positions if self.kind == "vilt" else text.positions
        extend_positions(table, self.text_positions)
        return backbone


def _frozen(source: str) -> dict[str, str]:
    if not source:
        raise InputError("config.model.frozen needs pretrained towers")
    whole = str(folder.resolve()) if (folder := Path(source).expanduser()).is_dir() else source
    return {"source": whole, "sha256": HubCheckpoint(source).digest()}


def _config(kind: str, fields: Mapping[str, Any]) -> "PreTrainedConfig":
    import transformers

    return transformers.CONFIG_MAPPING[_PARTS[kind].model_type].from_dict(dict(fields))


def _text(config: "PreTrainedConfig") -> "PreTrainedConfig":
    return getattr(config, "text_config", config)


def _word_tokenizer(texts: Iterable[str]) -> tokenizers.Tokenizer:
    """A token for each word and punctuation mark of the texts, for models trained from scratch."""
    normalizer, splitter = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    words = {
        word
        for text in set(texts)
        for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))
    }
    numbers = {word: number for number, word in enumerate([*_SPECIAL_TOKENS, *sorted(words)])}
    tokenizer = tokenizers.Tokenizer(models.WordLevel(numbers, unk_token=_UNKNOWN))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    tokenizer.post_processor = processors.BertProcessing(
        (_END, numbers[_END]), (_START, numbers[_START])
    )
    return tokenizer
