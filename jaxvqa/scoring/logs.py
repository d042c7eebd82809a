"""The question in a record that a trainer or a harness wrote."""

import re
from typing import Any

from jaxvqa.data.files.fields import QUESTION_COLUMNS, first_present, with_column_names
from jaxvqa.replies.completions import text_of

ROW = "doc"  # as lmms-eval calls it
_MARKUP = re.compile(r"<\|[^<>]{0,40}\|>|</?(?:image|s|\w+_of_turn)>|\[/?INST\]")
_USER = re.compile(r"^ *(?:user|human) *(?::|$)", re.I | re.M)
_ASSISTANT = re.compile(r"(?:^ *(?:assistant|model) *$|\bassistant:).*", re.I | re.M | re.S)


def nested_row(record: dict[str, Any]) -> dict[str, Any]:
    """The data set's row, where a log keeps it as an object beside the reply."""
    if ROW not in record and isinstance(record.get("question"), str):
        return {}
    rows = {k: with_column_names(each) for k, each in record.items() if isinstance(each, dict)}
    asking = (row for row in rows.values() if first_present(("question", "problem"), row))
    return rows.get(ROW) or next(asking, {})


def with_question(record: dict[str, Any]) -> dict[str, Any]:
    """The record with a `question`, from its nested row or from the prompt that asked it."""
    if row := nested_row(record):
        record = row | {name: each for name, each in record.items() if not isinstance(each, dict)}
    if isinstance(record.get("question"), str):
        return record
    prompt = record.get(first_present(QUESTION_COLUMNS, record) or "")
    return record | {"question": _last_request(prompt)}


def _last_request(prompt: Any) -> Any:
    """What the user said last, in a list of messages or in a chat template's text."""
    if isinstance(prompt, list):
        asked = [each for each in prompt if isinstance(each, dict) and each.get("role") == "user"]
        prompt = text_of(asked[-1].get("content")) if asked else None
    if not isinstance(prompt, str):
        return prompt
    return _ASSISTANT.sub("", _USER.split(_MARKUP.sub("\n", prompt))[-1]).strip()
