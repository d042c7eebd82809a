"""What a model that replies in free text is given and gives, wherever it runs."""

import abc
import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from jaxvqa.data.images import Pixels, encode_png
from jaxvqa.errors import InputError

PLACEHOLDER = "{question}"
PROMPT = PLACEHOLDER + "\nAnswer with a single word or number."
Label = TypeVar("Label")


@dataclasses.dataclass(frozen=True, eq=False)
class Turn:
    role: Literal["user", "assistant"]
    text: str
    image: Pixels | None = None  # shown before the text

    @functools.cached_property
    def png(self) -> bytes | None:
        return None if self.image is None else encode_png(self.image)


Conversation = Sequence[Turn]


class Reply(NamedTuple):
    text: str
    cut_off: bool


class LanguageModel(abc.ABC):
    """The base of a dataclass with these fields."""

    name: str
    prompt: str | None
    max_new_tokens: int

    def __post_init__(self) -> None:
        if self.prompt is not None and PLACEHOLDER not in self.prompt:
            raise InputError(f"the prompt needs {PLACEHOLDER} where the question goes")
        if self.max_new_tokens < 1:
            raise InputError(f"max_new_tokens must be at least 1, not {self.max_new_tokens}")

    @property
    @abc.abstractmethod
    def settings(self) -> dict[str, Any]:
        """All that decides a reply besides the conversation, with the `prompt_template`."""

    @abc.abstractmethod
    def reply(self, conversation: Conversation) -> Reply: ...

    def replies(
        self, conversations: Iterable[tuple[Label, Conversation]]
    ) -> Iterator[tuple[Label, Reply]]:
        """Each reply as it comes, in any order. If one cannot be had, an `InputError` follows."""
        return ((label, self.reply(each)) for label, each in conversations)
