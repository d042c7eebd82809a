"""A model behind an OpenAI-compatible server, such as vLLM or `transformers serve`."""

import base64
import dataclasses
import functools
import itertools
import os
import queue
import re
from collections.abc import Iterable, Iterator, Mapping
from multiprocessing.pool import ThreadPool
from typing import Any

from jaxvqa.errors import InputError
from jaxvqa.models.language_model import PROMPT, Conversation, Label, LanguageModel, Reply, Turn
from jaxvqa.replies.completions import read_completion

KEY_VARIABLE = "OPENAI_API_KEY"
_URL = re.compile(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/[^\s?#]*)?", re.ASCII)
_MOST_FAILURES_IN_A_ROW = 20
_CONNECT_SECONDS = 5
_ABOUT_THE_REQUEST = (400, 413, 422)  # as for a prompt that is too long, or a filtered image


class _FailedCall(InputError):
    """One call brought no reply, though the next may."""


class _RejectedRequest(_FailedCall):
    """The server works, and will not answer this request."""


@dataclasses.dataclass
class EndpointModel(LanguageModel):
    """A model that is asked for chat completions at temperature 0.

    Its key, if it needs one, is read from the environment variable `OPENAI_API_KEY`.

    Attributes:
        name: as the server knows it.
        endpoint: the server's base URL, such as "http://localhost:8000/v1".
        prompt: what it is asked, with `{question}` standing for the question.
        request_options: further fields of each request. One that is None is left out.
        concurrency: how many requests are under way at once.
        retries: how often a call is repeated at once, after a fault that may pass.
        timeout: the seconds to wait for each attempt.
    """

    name: str
    endpoint: str
    prompt: str | None = None
    max_new_tokens: int = 256
    request_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    concurrency: int = 8
    retries: int = 4
    timeout: float = 600

    def __post_init__(self) -> None:
        super().__post_init__()
        # The URL is written beside each reply, so one that may hold a secret is not even shown.
        if not _URL.fullmatch(self.endpoint):
            raise InputError(
                "the endpoint is a URL like http://localhost:8000/v1, with no password and no "
                f"query; a key goes in the environment, as {KEY_VARIABLE}"
            )
        self.endpoint = self.endpoint.rstrip("/").removesuffix("/chat/completions")
        if not isinstance(self.request_options, Mapping):
            raise InputError('request options are an object, like {"temperature": null}')
        for option in self.request_options.keys() & {"model", "messages", "stream", "n"}:
            raise InputError(f"{option!r} cannot be one of the request options")
        if self.concurrency < 1 or self.retries < 0 or not 0 < self.timeout < 1e6:
            raise InputError("concurrency and timeout must be above 0, and retries at least 0")

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "endpoint": self.endpoint,
            "prompt_template": self.prompt or PROMPT,
            "max_new_tokens": self.max_new_tokens,
            "request_options": dict(self.request_options),
        }

    def reply(self, conversation: Conversation) -> Reply:
        import openai

        options = {"temperature": 0, "max_tokens": self.max_new_tokens, **self.request_options}
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name,
                messages=list(map(_message, conversation)),
                extra_body={name: value for name, value in options.items() if value is not None},
            )
        except openai.APITimeoutError:
            raise _FailedCall("it timed out") from None
        except openai.APIConnectionError as error:
            raise InputError(f"it cannot be reached ({_quoted(error.__cause__)})") from None
        except openai.APIStatusError as error:
            raise _status_error(error.status_code, error.response.text) from None
        try:
            completion = read_completion(response.http_response.json())
        except ValueError:
            completion = None
        if completion is None:
            raise _FailedCall(f"it sent no chat completion, but: {_quoted(response.text)}")
        return Reply(*completion)

    def replies(
        self, conversations: Iterable[tuple[Label, Conversation]]
    ) -> Iterator[tuple[Label, Reply]]:
        """Goes on past a failed call, and stops asking when the fault is plainly the server's."""
        failures: list[InputError] = []
        in_a_row, has_replied, stopped = 0, False, False
        wanted = itertools.takewhile(lambda _: not stopped, conversations)
        for label, outcome in self._outcomes(wanted):
            if isinstance(outcome, Reply):
                in_a_row, has_replied = 0, True
                yield label, outcome
                continue
            failures.append(outcome)
            in_a_row += not (has_replied and isinstance(outcome, _RejectedRequest))
            stopped |= in_a_row >= _MOST_FAILURES_IN_A_ROW or not isinstance(outcome, _FailedCall)
        if failures:
            calls = "a call" if len(failures) == 1 else f"{len(failures)} calls"
            raise InputError(f"{calls} to {self.endpoint} failed: {failures[-1]}")

    def _outcomes(
        self, conversations: Iterator[tuple[Label, Conversation]]
    ) -> Iterator[tuple[Label, Reply | InputError]]:
        """Takes a conversation only when a thread is free, so that few images are in memory."""

        def attempt(label: Label, conversation: Conversation) -> tuple[Label, Reply | InputError]:
            try:
                return label, self.reply(conversation)
            except InputError as error:
                return label, error

        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        running = 0
        # Unlike an executor's threads, these do not keep Ctrl-C waiting for a server that hangs.
        with ThreadPool(self.concurrency) as pool:
            while True:
                for each in itertools.islice(conversations, self.concurrency - running):
                    pool.apply_async(attempt, each, callback=done.put, error_callback=done.put)
                    running += 1
                if not running:
                    return
                outcome, running = done.get(), running - 1
                if isinstance(outcome, Exception):
                    raise outcome
                yield outcome

    @functools.cached_property
    def _client(self) -> Any:
        import openai

        return openai.OpenAI(
            base_url=self.endpoint,
            api_key=_key() or "none",  # the client insists on one, where a local server does not
            max_retries=self.retries,
            timeout=openai.Timeout(self.timeout, connect=_CONNECT_SECONDS),
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{KEY_VARIABLE} holds a character that no key has")
    return key


def _message(turn: Turn) -> dict[str, Any]:
    if turn.png is None:
        return {"role": turn.role, "content": turn.text}
    image = {"url": "data:image/png;base64," + base64.b64encode(turn.png).decode()}
    parts = [{"type": "image_url", "image_url": image}, {"type": "text", "text": turn.text}]
    return {"role": turn.role, "content": parts}


def _status_error(status: int, body: str) -> InputError:
    said = f"status {status} {_quoted(body)}".strip()
    if status in _ABOUT_THE_REQUEST:
        return _RejectedRequest(said)
    if status >= 500 or status in (408, 409):
        return _FailedCall(said)
    advice = {
        401: f"set {KEY_VARIABLE} to its key",
        404: "check the model's name, and whether the URL should end in /v1",
        429: "try a lower --concurrency",
    }
    hint = "redirects are not followed" if status < 400 else advice.get(status)
    return InputError(f"{said}; {hint}" if hint else said)


def _quoted(said: object) -> str:
    """A server's words on one short line. Some repeat the key that they refuse."""
    text = str(said).replace(key, "[key]") if (key := _key()) else str(said)
    return "".join(filter(str.isprintable, " ".join(text.split())[:400]))
