"""Stored exports import this in their `lmms_eval/task.py`."""

from jaxvqa.replies.mentions import answer_type as answer_type
