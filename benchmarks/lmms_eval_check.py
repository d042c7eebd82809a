"""Runs a generated benchmark through lmms-eval itself, and scores its samples with `jaxvqa score`.

    jaxvqa generate --config=nsvqa_3hop --splits=test --config.data.test_size=12 --output=DIR
    LMMS_ENV/bin/python benchmarks/lmms_eval_check.py DIR [--jaxvqa=PATH]

Run it with the Python of an environment that has lmms-eval; that one need not have jaxvqa. The
stand-in model looks up the picture and the prompt that it is given in the VLMEvalKit table, so
the check fails unless both harnesses show the same. It gets two questions in four right.
"""

import argparse
import base64
import io
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

os.environ["HF_HUB_OFFLINE"] = "1"

import pandas as pd
from lmms_eval.__main__ import cli_evaluate
from lmms_eval.api.model import lmms
from lmms_eval.models import MODEL_REGISTRY_V2
from lmms_eval.models.registry_v2 import ModelManifest
from PIL import Image

REPLIES = ("{}", "I count the objects.\n\nThe answer is **{}**.", "99", "I cannot tell.")


class StandIn(lmms):
    def __init__(self, folder: str, **_: Any) -> None:
        super().__init__()
        self.answers = {}
        for path in Path(folder, "vlmevalkit").glob("*.tsv"):
            for row in pd.read_csv(path, sep="\t").itertuples():
                image = Image.open(io.BytesIO(base64.b64decode(row.image))).convert("RGB")
                self.answers[image.tobytes(), row.question] = row.answer

    def generate_until(self, requests: list[Any]) -> list[str]:
        replies = []
        for prompt, _, doc_to_visual, doc_id, task, split in (each.args for each in requests):
            (image,) = doc_to_visual(self.task_dict[task][split][doc_id])
            replies.append(REPLIES[doc_id % 4].format(self.answers[image.tobytes(), prompt]))
        return replies

    loglikelihood = generate_until_multi_round = None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jaxvqa", default="jaxvqa", help="the path of the jaxvqa command")
    args = parser.parse_args()
    manifest = json.loads((args.folder / "manifest.json").read_text())
    MODEL_REGISTRY_V2.register_manifest(ModelManifest("stand_in", "__main__.StandIn"))
    with tempfile.TemporaryDirectory() as logs:
        sys.argv[1:] = [
            *("--model", "stand_in", "--model_args", f"folder={args.folder}"),
            *("--include_path", str(args.folder / "lmms_eval"), "--tasks", manifest["name"]),
            *("--log_samples", "--output_path", logs),
        ]
        cli_evaluate()
        (summary,) = Path(logs).rglob("*_results.json")
        results = json.loads(summary.read_text())["results"]
        for split in filter(lambda name: name.startswith("test"), manifest["splits"]):
            task = f"{manifest['name']}_{split}"
            (samples,) = Path(logs).rglob(f"*_samples_{task}.jsonl")
            questions = args.folder / "questions" / f"CLEVR_{split}_questions.json"
            flags = [f"--questions={questions}", f"--predictions={samples}", "--json"]
            ours = json.loads(subprocess.check_output([args.jaxvqa, "score", *flags]))
            theirs = results[task]["accuracy,none"]
            expected = sum(n % 4 < 2 for n in range(ours["count"])) / ours["count"]
            print(f"{task}: lmms-eval {theirs:.4f}, score {ours['accuracy']:.4f}")
            agree = math.isclose(theirs, expected) and math.isclose(ours["accuracy"], expected)
            if not agree or ours["mismatched"] or ours["unparsed"] != ours["count"] // 4:
                sys.exit(f"{task}: expected an accuracy of {expected:.4f}; score gave {ours}")


if __name__ == "__main__":
    main()
