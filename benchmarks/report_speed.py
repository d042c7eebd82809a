"""Times Chromium opening `compare`'s page, for two models on 15,000 questions.

python -m benchmarks.report_speed > results/report_speed.json
"""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.commands import JAXVQA, measure, print_record
from benchmarks.scoring_speed import REPLIES, generate, write_replies

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def seconds_to_open(page: Path) -> list[float]:
    """Until the first questions show, each time in a new tab."""
    found = []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE)
        for _ in range(5):
            tab, start = browser.new_page(), time.perf_counter()
            tab.goto(page.as_uri())
            tab.get_by_text("1 to 25 of").wait_for()
            found.append(time.perf_counter() - start)
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        bench, files = generate(15_000, folder := Path(scratch)), list[str]()
        for name, wording in REPLIES.items():
            write_replies(bench, wording, path := folder / f"{name}.jsonl")
            files.append(str(path))
        measure(
            [*JAXVQA, "compare", f"--benchmark={bench}", f"--output={folder}/out", *files], folder
        )
        page = folder / "out/report.html"
        seconds, size = statistics.median(seconds_to_open(page)), page.stat().st_size
    print_record({"seconds": seconds, "megabytes": size / 1e6, "seed": 0})
