"""Any image-text-to-text model of transformers, run in PyTorch. It needs the `vlm` extra."""

import dataclasses
import functools
import hashlib
import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from jaxvqa.data.images import pixels_of
from jaxvqa.errors import InputError, did_you_mean
from jaxvqa.storage.files import file_digest
from jaxvqa.symbolic.questions import Example

PLACEHOLDER = "{question}"
PROMPT = PLACEHOLDER + "\nAnswer with a single word or number."


class Reply(NamedTuple):
    text: str
    cut_off: bool


@dataclasses.dataclass
class HubModel:
    """A vision-language model that decodes greedily. Code that a checkpoint brings is never run.

    Attributes:
        name: its name on the Hugging Face hub, or a folder written by `save_pretrained`.
        revision: a branch, tag or commit.
        prompt: what it is asked, with `{question}` standing for the question.
        processor_options: settings of its processor, such as `do_image_splitting`.
    """

    name: str
    revision: str | None = None
    prompt: str = PROMPT
    max_new_tokens: int = 256
    processor_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        if PLACEHOLDER not in self.prompt:
            raise InputError(f"the prompt needs {PLACEHOLDER} where the question goes")
        if self.max_new_tokens < 1:
            raise InputError(f"max_new_tokens must be at least 1, not {self.max_new_tokens}")
        if not isinstance(self.processor_options, Mapping):
            raise InputError('processor options are an object, like {"do_image_splitting": false}')

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        """All that decides a reply, with the revision as a commit, or as a folder's digest."""
        return {
            "model": self.name,
            "revision": self._commit(),
            "prompt_template": self.prompt,
            "max_new_tokens": self.max_new_tokens,
            "processor_options": dict(self.processor_options),
        }

    def reply(self, example: Example) -> Reply:
        processor, model = self._loaded
        image = Image.fromarray(pixels_of(example))
        text = self.prompt.replace(PLACEHOLDER, example.question.text)
        if processor.chat_template:
            content = [{"type": "image", "image": image}, {"type": "text", "text": text}]
            inputs = processor.apply_chat_template(
                [{"role": "user", "content": content}],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            )
        else:
            inputs = processor(images=image, text=text, return_tensors="pt")
        inputs = inputs.to(model.device, model.dtype)
        (tokens,) = model.generate(
            **inputs, max_new_tokens=self.max_new_tokens, do_sample=False, num_beams=1
        ).tolist()
        # A decoder-only model's output begins with its prompt; BLIP leaves out the closing token.
        asked = inputs["input_ids"][0].tolist() if "input_ids" in inputs else []
        for echo in (asked, asked[:-1]):
            if tokens[1 : len(echo)] == echo[1:]:
                tokens = tokens[len(echo) :]
                break
        reply = processor.decode(tokens, skip_special_tokens=True).strip()
        ended = not tokens or tokens[-1] in processor.tokenizer.all_special_ids
        return Reply(reply, len(tokens) >= self.max_new_tokens and not ended)

    def _commit(self) -> str:
        if (folder := Path(self.name)).is_dir():
            digests = (file_digest(path) for path in sorted(folder.iterdir()) if path.is_file())
            return "sha256:" + hashlib.sha256("".join(digests).encode()).hexdigest()
        import huggingface_hub

        try:
            config = huggingface_hub.hf_hub_download(
                self.name, "config.json", revision=self.revision
            )
        except Exception as error:  # the hub's errors and those of its HTTP library
            cause = " ".join(str(error.__cause__ or error).split())
            raise InputError(
                f"{self.name}: no such folder, and not on the hub ({cause})"
            ) from error
        return Path(config).parent.name

    @functools.cached_property
    def _loaded(self) -> tuple[Any, Any]:
        if not importlib.util.find_spec("torch"):
            raise InputError("a hub model needs PyTorch; run `pip install 'jaxvqa[vlm]'`")
        import torch
        import transformers

        from jaxvqa.nn.precision import cpu_has_bfloat16

        revision = None if Path(self.name).is_dir() else self.settings["revision"]
        source = {"revision": revision, "trust_remote_code": False}
        try:
            processor = transformers.AutoProcessor.from_pretrained(
                self.name, **source, **self.processor_options
            )
            model, report = transformers.AutoModelForImageTextToText.from_pretrained(
                self.name, output_loading_info=True, **source
            )
        except Exception as error:  # each model's loader fails in its own way
            cause = " ".join(str(error).split())[:400]
            raise InputError(f"{self.name}: not an image-text-to-text model: {cause}") from error
        # transformers would go on with random weights, and would ignore a misspelt option.
        if missing := sorted(report["missing_keys"]):
            raise InputError(f"{self.name}: {len(missing)} weights are missing, like {missing[0]}")
        known = vars(processor).keys() | processor.image_processor.to_dict().keys()
        for option in self.processor_options.keys() - known:
            raise InputError(f"its processor has no option {option!r}{did_you_mean(option, known)}")
        if accelerator := torch.accelerator.current_accelerator(check_available=True):
            return processor, model.to(accelerator)
        is_native = model.dtype == torch.bfloat16 and cpu_has_bfloat16()
        return processor, model if is_native else model.float()  # emulation is far slower
