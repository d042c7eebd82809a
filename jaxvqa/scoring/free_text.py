"""Stored exports import this in their `lmms_eval/task.py`."""

from jaxvqa.replies.free_text import find_answer as find_answer
