"""The functions behind a benchmark's lmms-eval tasks. `jaxvqa generate` copies this file there.

The modules that find an answer in free text lie beside the copy, so lmms-eval reports the accuracy
that `jaxvqa score` does, whether or not jaxvqa is installed in its environment.
"""

import json
import sys
from pathlib import Path
from typing import Any

from PIL import Image

HERE = Path(__file__).resolve().parent
if str(HERE) not in sys.path:
    sys.path.append(str(HERE))

from jaxvqa.replies.free_text import find_statement  # noqa: E402
from jaxvqa.replies.mentions import wanted_for  # noqa: E402
from jaxvqa.symbolic.clevr import CLEVR  # noqa: E402
from jaxvqa.symbolic.world import World  # noqa: E402

_WORLD_FILE = HERE.parent / "world.json"
WORLD = World.from_json(json.loads(_WORLD_FILE.read_bytes())) if _WORLD_FILE.exists() else CLEVR


def doc_to_visual(doc: dict[str, Any]) -> list[Image.Image]:
    image = doc["image"] if "image" in doc else Image.open(HERE.parent / doc["image_path"])
    return [image.convert("RGB")]


def doc_to_text(doc: dict[str, Any], prompts: dict[str, str] | None = None) -> str:
    prompts = prompts or {}
    return prompts.get("pre_prompt", "") + doc["question"] + prompts.get("post_prompt", "")


def process_results(doc: dict[str, Any], results: list[str]) -> dict[str, float]:
    truth = int(doc["answer"]) if doc["answer"].lstrip("-").isdigit() else doc["answer"]
    found, _ = find_statement(results[0] or "", wanted_for(truth, WORLD), doc["question"])
    return {"accuracy": float(found == truth), "unparsed": float(found is None)}
