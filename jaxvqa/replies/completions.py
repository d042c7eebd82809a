"""The reply in the body of an API's response."""

from typing import Any

# As an API says that a reply did not end by itself.
CUT_OFF = ("length", "max_tokens", "model_context_window_exceeded", "content_filter")


def read_completion(body: Any) -> tuple[str, bool] | None:
    """The text and whether it was cut off; None if the body is no finished completion.

    It may be from OpenAI's chat completions, completions or responses, or Anthropic's messages.
    """
    match body:
        case {"choices": [{"finish_reason": "error" | "abort"}]} | {"error": dict() | str()}:
            return None
        case {"choices": [{"message": dict(message)} as choice]}:
            text = text_of(message.get("content") or message.get("refusal"))
            return text, choice.get("finish_reason") in CUT_OFF
        case {"choices": [{"text": str(text)} as choice]}:
            return text, choice.get("finish_reason") in CUT_OFF
        case {"output": list(items), "status": "completed" | "incomplete" as status}:
            said = [text_of(item.get("content")) for item in _of_type(items, "message")]
            return "\n".join(said), status == "incomplete"
        case {"content": list(blocks)}:
            return text_of(blocks), body.get("stop_reason") in CUT_OFF
    return None


def text_of(content: Any) -> str:
    """Blocks of thought and calls of tools are no part of the reply."""
    if isinstance(content, list):
        blocks = _of_type(content, "text", "output_text")
        return "\n".join(text_of(each.get("text")) for each in blocks)
    return "" if content is None else str(content)


def _of_type(items: list[Any], *types: str) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict) and item.get("type") in types]
