"""Times SigLIP's frozen towers beside PyTorch's on the same weights, turn by turn in one process.

python -m benchmarks.feature_speed > results/feature_speed.json

Both start from the examples, so both times include decoding, resizing and tokenizing.
"""

import functools
import io
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from benchmarks.commands import print_record
from data_pipelines import define_splits, generate
from jaxvqa import Example, cli, load_config
from jaxvqa.models.baselines.frozen import FrozenTowers
from jaxvqa.models.baselines.preprocessing import Preprocessor
from jaxvqa.models.baselines.spec import BaselineSpec
from jaxvqa.storage.files import cache_folder

_EXAMPLES, _TURNS = 16, 3


@torch.inference_mode()
def _in_torch(model: Any, processor: Any, tower: str, examples: Sequence[Example]) -> Any:
    if tower == "text":
        texts = [example.question.text for example in examples]
        return model.text_model(**processor(text=texts, padding="max_length", return_tensors="pt"))
    images = [Image.open(io.BytesIO(example.image or b"")) for example in examples]
    pixels = processor(images=images, return_tensors="pt").pixel_values
    return [model.vision_model(part.to(model.dtype)) for part in pixels.split(8)]


def _rates(*rivals: Callable[[], Any]) -> list[float]:
    def seconds(run: Callable[[], Any]) -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    _, *turns = ([seconds(run) for run in rivals] for _ in range(1 + _TURNS))
    return [_EXAMPLES / statistics.median(each) for each in zip(*turns, strict=True)]


def main() -> None:
    config = load_config("siglip:3hop", {"data.val_size": _EXAMPLES})
    examples = list(generate(define_splits(config.data)["val"], cache_folder() / "data"))
    spec, source = BaselineSpec.from_config(config.model.to_dict(), []), config.model.pretrained
    processor = transformers.AutoProcessor.from_pretrained(source)
    results: dict[str, Any] = {}
    features: dict[str, dict] = {}
    for dtype in ("float32", "bfloat16"):
        ours, features[dtype] = FrozenTowers(spec, Preprocessor(spec), dtype), {}
        theirs = transformers.SiglipModel.from_pretrained(source, dtype=getattr(torch, dtype))
        for tower in spec.towers:
            features[dtype] |= ours.encode(tower, examples[:8])
            rate, rival = _rates(
                functools.partial(ours.encode, tower, examples),
                functools.partial(_in_torch, theirs, processor, tower.reads, examples),
            )
            results[f"{tower.reads}s a second, {dtype}"] = {"jaxvqa": rate, "torch": rival}
    exact, rounded = ({k: v.astype(float) for k, v in each.items()} for each in features.values())
    errors = {k: np.linalg.norm(rounded[k] - v) / np.linalg.norm(v) for k, v in exact.items()}
    print_record(results | {"bfloat16's relative error": errors, "torch": torch.__version__})


if __name__ == "__main__":
    cli.set_process_defaults()
    main()
