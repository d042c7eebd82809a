"""A language or vision-language model of transformers, run in PyTorch. It needs the `vlm` extra."""

import contextlib
import dataclasses
import functools
import hashlib
import importlib.util
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from jaxvqa.errors import InputError, did_you_mean
from jaxvqa.models.language_model import (
    PLACEHOLDER,
    PROMPT,
    Conversation,
    LanguageModel,
    Reply,
    Turn,
)
from jaxvqa.storage.files import file_digest, read_json

# Models that have no chat template, with the form in which they were taught to take a question.
_PLAIN_PROMPTS = {
    "BlipForQuestionAnswering": PLACEHOLDER,
    "Blip2ForConditionalGeneration": f"Question: {PLACEHOLDER} Short answer:",
    "InstructBlipForConditionalGeneration": f"{PLACEHOLDER} Short answer:",
    "PaliGemmaForConditionalGeneration": f"<image>answer en {PLACEHOLDER}",
}


@dataclasses.dataclass
class HubModel(LanguageModel):
    """A model that decodes greedily. Code that a checkpoint brings is never run.

    Attributes:
        name: its name on the Hugging Face hub, or a folder written by `save_pretrained`.
        revision: a branch, tag or commit.
        prompt: what it is asked, with `{question}` standing for the question; by default,
            the form that suits the model.
        processor_options: settings of its processor, such as `do_image_splitting`.
    """

    name: str
    revision: str | None = None
    prompt: str | None = None
    max_new_tokens: int = 256
    processor_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.processor_options, Mapping):
            raise InputError('processor options are an object, like {"do_image_splitting": false}')

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        """The revision is given as a commit, or as a folder's digest."""
        return {
            "model": self.name,
            "revision": self._commit(),
            "prompt_template": self.prompt or _PLAIN_PROMPTS.get(self._architecture, PROMPT),
            "max_new_tokens": self.max_new_tokens,
            "processor_options": dict(self.processor_options),
        }

    def reply(self, conversation: Conversation) -> Reply:
        processor, model = self._loaded
        inputs = self._inputs(conversation)
        asked = inputs["input_ids"][0].tolist()
        context = getattr(model.config.get_text_config(), "max_position_embeddings", math.inf)
        if (room := min(self.max_new_tokens, context - len(asked))) < 1:
            raise InputError(
                f"a question takes {len(asked)} tokens with all that is shown before it, which "
                f"leaves no room for a reply in the {context} of {self.name}"
            )
        (tokens,) = model.generate(
            **inputs, max_new_tokens=room, do_sample=False, num_beams=1
        ).tolist()
        if tokens[: len(asked)] == asked:  # a decoder-only model's output begins with its prompt
            tokens = tokens[len(asked) :]
        reply = processor.decode(tokens, skip_special_tokens=True).strip()
        special = getattr(processor, "tokenizer", processor).all_special_ids
        ended = not tokens or tokens[-1] in special
        return Reply(reply, len(tokens) >= room and not ended)

    def _inputs(self, conversation: Conversation) -> Any:
        processor, model = self._loaded
        *shots, last = conversation
        if not _reads_images(processor) and last.image is not None:
            raise InputError(f"{self.name} reads no images; pass --scene_as_text")
        if processor.chat_template:
            inputs = processor.apply_chat_template(
                [_message(turn, _reads_images(processor)) for turn in conversation],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            )
        elif shots or last.image is None:
            raise InputError(
                f"{self.name} takes one image and one question, so no --shots or --scene_as_text"
            )
        else:
            image = Image.fromarray(last.image)
            inputs = processor(images=image, text=last.text, return_tensors="pt")
        inputs = inputs.to(model.device)
        return inputs.to(model.dtype) if _reads_images(processor) else inputs

    def _commit(self) -> str:
        if (folder := Path(self.name)).is_dir():
            digests = (file_digest(path) for path in sorted(folder.iterdir()) if path.is_file())
            return "sha256:" + hashlib.sha256("".join(digests).encode()).hexdigest()
        return self._config_file.parent.name

    @functools.cached_property
    def _config_file(self) -> Path:
        if Path(self.name).is_dir():
            return Path(self.name, "config.json")
        import huggingface_hub

        try:
            return Path(
                huggingface_hub.hf_hub_download(self.name, "config.json", revision=self.revision)
            )
        except Exception as error:  # the hub's errors and those of its HTTP library
            cause = " ".join(str(error.__cause__ or error).split())
            raise InputError(
                f"{self.name}: no such folder, and not on the hub ({cause})"
            ) from error

    @property
    def _architecture(self) -> str:
        config = read_json(self._config_file)
        names = config.get("architectures") if isinstance(config, dict) else None
        return str(names[0]) if names and isinstance(names, list) else "unnamed architecture"

    @functools.cached_property
    def _loaded(self) -> tuple[Any, Any]:
        if not importlib.util.find_spec("torch"):
            raise InputError("a hub model needs PyTorch; run `pip install 'jaxvqa[vlm]'`")
        import torch
        import transformers

        from jaxvqa.nn.precision import cpu_has_bfloat16

        revision = None if Path(self.name).is_dir() else self.settings["revision"]
        source = {"revision": revision, "trust_remote_code": False}
        is_plain = self._architecture in _PLAIN_PROMPTS
        with self._loading():
            processor = transformers.AutoProcessor.from_pretrained(
                self.name, **source, **self.processor_options
            )
        if not (is_plain or getattr(processor, "chat_template", None)):
            raise InputError(
                f"{self.name} ({self._architecture}) has no chat template, so it might never see "
                f"the question. Without one, only these can be run: {', '.join(_PLAIN_PROMPTS)}"
            )
        loader = "AutoModelForCausalLM"
        if _reads_images(processor):
            # The general loader would take BLIP's question answerer for its captioner.
            loader = self._architecture if is_plain else "AutoModelForImageTextToText"
        with self._loading():
            model, report = getattr(transformers, loader).from_pretrained(
                self.name, output_loading_info=True, **source
            )
        # transformers would go on with random weights, and would ignore a misspelt option.
        if missing := sorted(report["missing_keys"]):
            raise InputError(f"{self.name}: {len(missing)} weights are missing, like {missing[0]}")
        known = set(vars(processor))
        if images := getattr(processor, "image_processor", None):
            known |= {*images.to_dict(), *images.valid_kwargs.__annotations__}
        for option in self.processor_options.keys() - known:
            raise InputError(f"its processor has no option {option!r}{did_you_mean(option, known)}")
        if accelerator := torch.accelerator.current_accelerator(check_available=True):
            return processor, model.to(accelerator)
        is_native = model.dtype == torch.bfloat16 and cpu_has_bfloat16()
        return processor, model if is_native else model.float()  # emulation is far slower

    @contextlib.contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each model's loader fails in its own way
            cause = " ".join(str(error).split())[:400]
            raise InputError(f"{self.name}: cannot be loaded to reply in text: {cause}") from error


def _reads_images(processor: Any) -> bool:
    """A model of text alone has a tokenizer for its processor."""
    return hasattr(processor, "image_processor")


def _message(turn: Turn, in_parts: bool) -> dict[str, Any]:
    parts: list[dict[str, Any]] = [{"type": "text", "text": turn.text}]
    if turn.image is not None:
        parts.insert(0, {"type": "image", "image": Image.fromarray(turn.image)})
    return {"role": turn.role, "content": parts if in_parts else turn.text}
