"""Which baselines there are, and how a config becomes one."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import tokenizers
from flax import nnx
from tokenizers import models, normalizers, pre_tokenizers, processors

from jaxvqa.data.vocabulary import MAX_WORDS
from jaxvqa.errors import InputError, check_choice
from jaxvqa.models.baselines.clip import Clip, ClipClassifier, ClipText
from jaxvqa.models.baselines.question_only import QuestionOnly
from jaxvqa.models.baselines.vilt import Vilt, ViltClassifier
from jaxvqa.nn.hub_weights import HubCheckpoint
from jaxvqa.nn.own_networks import construct, options_of
from jaxvqa.nn.transformer import extend_positions
from jaxvqa.symbolic.questions import Answer, Question

if TYPE_CHECKING:
    from transformers import PreTrainedConfig

Baseline = ClipClassifier | ViltClassifier | QuestionOnly

# Each baseline's backbone and classifier, and its model_type and image processor in transformers.
_KINDS: dict[str, tuple[Any, Any, str, str | None]] = {
    "clip": (Clip, ClipClassifier, "clip", "CLIPImageProcessorPil"),
    "vilt": (Vilt, ViltClassifier, "vilt", "ViltImageProcessorPil"),
    "question_only": (ClipText, QuestionOnly, "clip_text_model", None),
    "own": (None, None, "", "ViTImageProcessorPil"),
}
_DTYPES = ("auto", "float32", "bfloat16")
_COUNTS = range(11)
_SPECIAL_TOKENS = _START, _END, _UNKNOWN = ("[START]", "[END]", "[UNK]")


@dataclasses.dataclass(frozen=True)
class Blueprint:
    """All of a baseline but its weights, as JSON. Checkpoints hold it, so they need no hub."""

    kind: str
    architecture: dict[str, Any]  # the fields of its config in transformers
    head: dict[str, Any]  # options of the classifier
    answers: list[Answer]
    tokenizer: str  # as the tokenizers library saves it
    image_processor: dict[str, Any] | None

    @classmethod
    def from_config(cls, model: Mapping[str, Any], questions: Iterable[Question]) -> "Blueprint":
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
        check_choice("baseline", kind, [name for name in _KINDS if name != "own"])
        if source:
            if kind == "question_only" or model.get("architecture"):
                raise InputError(
                    "this config gives its own architecture and trains from scratch; use a "
                    "config such as clip_1hop or vilt_1hop with config.model.pretrained"
                )
            checkpoint = HubCheckpoint(source)
            config = checkpoint.config(kind)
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
        if positions := model["text_positions"]:
            if positions < _text(config).max_position_embeddings:
                raise InputError(
                    f"config.model.text_positions is {positions}, but can only extend the "
                    f"model's {_text(config).max_position_embeddings}"
                )
            _text(config).max_position_embeddings = positions
        architecture = config.to_dict()
        architecture.pop("transformers_version", None)
        head, processor = dict(model.get("head", {})), processor if _KINDS[kind][3] else None
        return cls(kind, architecture, head, answers, tokenizer.to_str(), processor)

    @property
    def text_positions(self) -> int:
        return self.architecture.get("text_config", self.architecture)["max_position_embeddings"]

    def make_image_processor(self) -> Any:
        if (name := _KINDS[self.kind][3]) is None:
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
        if dtype not in _DTYPES:
            raise InputError(f"config.model.dtype is {dtype!r}, not one of {', '.join(_DTYPES)}")
        if dtype == "auto":
            dtype = "float32" if jax.default_backend() == "cpu" else "bfloat16"
        backbone_class, classifier_class, *_ = _KINDS[self.kind]
        if pretrained:
            backbone = backbone_class.from_pretrained(pretrained, jnp.dtype(dtype))
        else:
            config = _config(self.kind, self.architecture)
            backbone = backbone_class(config, dtype=jnp.dtype(dtype), rngs=rngs)
        model = classifier_class(backbone, len(self.answers), **self.head, rngs=rngs)
        extend_positions(model.text_positions, self.text_positions)
        return model


def _config(kind: str, fields: Mapping[str, Any]) -> "PreTrainedConfig":
    import transformers

    return transformers.CONFIG_MAPPING[_KINDS[kind][2]].from_dict(dict(fields))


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
