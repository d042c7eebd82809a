"""The lines of OpenAI's and Anthropic's batch results, as plain predictions."""

from typing import Any

from jaxvqa.replies.completions import read_completion

FAILED = "failed_call"


def unwrapped(record: dict[str, Any]) -> dict[str, Any]:
    """A batch's line, with its own id and envelope taken off; any other record as it is."""
    match record:
        case {"custom_id": _, "response": {"status_code": status} as response}:
            body = response.get("body") if str(status) == "200" else None
        case {"custom_id": _, "response": None, "error": error} if error:
            body = None
        case {"custom_id": _, "result": {"type": outcome} as result}:
            body = result.get("message") if outcome == "succeeded" else None
        case _:
            return record
    rest = {name: value for name, value in record.items() if name not in ("id", "result")}
    if (completion := read_completion(body)) is None:
        return rest | {"response": None, FAILED: True}
    text, cut_off = completion
    return rest | {"response": text, "finish_reason": "length" if cut_off else "stop"}
