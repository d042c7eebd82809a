"""What lmms-eval and VLMEvalKit need to run a test split."""

import base64
import csv
import hashlib
import importlib.resources
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_pipelines.export.layout import Layout
from jaxvqa.models.language_model import PLACEHOLDER, PROMPT
from jaxvqa.storage.files import write_text

INSTRUCTION = PROMPT.removeprefix(PLACEHOLDER)
_LARGE_TABLE = 10**9  # bytes, a little under VLMEvalKit's limit
# The reply reader is copied under a private name, so that an installed jaxvqa cannot hide it.
_BUNDLE = "_jaxvqa_reader"
_BUNDLED = [f"replies/{name}.py" for name in ("free_text", "mentions", "phrases", "prose")]
_BUNDLED += [f"symbolic/{name}.py" for name in ("world", "clevr", "declarations")]
_BUNDLED += ["replies/statements.py", "symbolic/operators/definition.py", "errors.py"]
_TASK = """\
task: {task}
tag: {benchmark}
dataset_path: {builder}
dataset_kwargs:
  data_files:
    test: {files}
test_split: test
output_type: generate_until
doc_to_visual: !function task.doc_to_visual
doc_to_text: !function task.doc_to_text
doc_to_target: answer
process_results: !function task.process_results
generation_kwargs:
  max_new_tokens: 1024
  temperature: 0
  do_sample: false
  # The default stops at the first blank line, which cuts reasoning off before its answer.
  until: ["<|endoftext|>"]
lmms_eval_specific_kwargs:
  default:
    pre_prompt: ""
    post_prompt: {instruction}
metric_list:
  - metric: accuracy
    aggregation: mean
    higher_is_better: true
  - metric: unparsed
    aggregation: mean
    higher_is_better: false
metadata:
  version: 1
"""


def write_lmms_task(layout: Layout, benchmark: str, parquet: Sequence[Path]) -> None:
    """A task that reads the parquet files if there are any, and else the loose images."""
    folder = layout.root / "lmms_eval"
    if not folder.exists():
        _copy_task_code(folder)
    files = [f"../{path.relative_to(layout.root).as_posix()}" for path in parquet]
    if not files:
        files = [f"{layout.name}.jsonl"]
        images = layout.pictures["image"].relative_to(layout.root).as_posix()
        with (folder / files[0]).open("w", encoding="utf-8") as stream:
            for question in layout.questions():
                row = {"question_index": question.question_index, "question": question.text}
                row["answer"] = str(question.answer)
                row["image_path"] = f"{images}/{question.image_filename}"
                stream.write(json.dumps(row) + "\n")
    task = _TASK.format(
        task=json.dumps(f"{benchmark}_{layout.name}"),
        benchmark=json.dumps(benchmark),
        builder="parquet" if parquet else "json",
        files=json.dumps(files),
        instruction=json.dumps(INSTRUCTION),
    )
    (folder / f"{layout.name}.yaml").write_text(task, encoding="utf-8")


def write_vlmevalkit_table(layout: Layout, benchmark: str) -> None:
    """VLMEvalKit caches images by name, so names hold digests, or it could show a stale image."""
    columns = ["index", "image", "image_path", "question", "answer", "hops"]
    size, digest = 0, hashlib.sha256()
    for row in _vlmevalkit_rows(layout):
        size += sum(len(str(cell)) + 3 for cell in row.values())
        digest.update(f"{row['image_path']} {row['question']}".encode())
    if size > _LARGE_TABLE:
        # It unpacks such a table, and then finds the images only if it has named them itself.
        columns.remove("image_path")
        benchmark += f"_{digest.hexdigest()[:8]}"
    # VLMEvalKit takes a table for multiple choice unless its name says otherwise.
    path = layout.root / "vlmevalkit" / f"{benchmark}_{layout.name}_openended.tsv"
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as stream:
        table = csv.DictWriter(
            stream, columns, extrasaction="ignore", delimiter="\t", lineterminator="\n"
        )
        table.writeheader()
        table.writerows(_vlmevalkit_rows(layout))


def _vlmevalkit_rows(layout: Layout) -> Iterator[dict[str, object]]:
    for question in layout.questions():
        image, suffix = layout.picture("image", question), Path(str(question.image_filename)).suffix
        yield {
            "index": question.question_index,
            "image": base64.b64encode(image).decode(),
            "image_path": hashlib.sha256(image).hexdigest()[:16] + suffix,
            "question": question.text + INSTRUCTION,
            "answer": question.answer,
            "hops": question.hops,
        }


def _copy_task_code(folder: Path) -> None:
    ours = importlib.resources.files("jaxvqa")
    copies = {folder / _BUNDLE / name: ours / name for name in _BUNDLED}
    copies[folder / "task.py"] = importlib.resources.files(__package__) / "lmms_task.py"
    for copy, source in copies.items():
        code = source.read_text(encoding="utf-8")
        write_text(copy, code.replace("from jaxvqa.", f"from {_BUNDLE}."))
