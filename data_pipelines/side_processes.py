"""Other processes that get work done ahead of this one, which never depends on them."""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

_MOST = 32  # one that renders holds about 0.3 GB


@contextlib.contextmanager
def working_ahead(job: Callable[[Any], object], items: Sequence[Any], most: int) -> Iterator[None]:
    """While the block runs, up to `most` processes on spare cores each call `job` on the items.

    They are new interpreters, since `multiprocessing` would run the user's script again. Their
    faults go unreported: the block does whatever they leave undone, and so meets the same ones.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "PYTHONPATH": os.pathsep.join(sys.path)}
    with contextlib.ExitStack() as stack:
        for _ in range(min(cores - 1, most, _MOST) if items else 0):
            process = subprocess.Popen(
                [sys.executable, "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=environment,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            assert process.stdin is not None
            with contextlib.suppress(BrokenPipeError), process.stdin:
                pickle.dump((os.getpid(), job, items), process.stdin)
        yield


def _work() -> None:
    parent, job, items = pickle.load(sys.stdin.buffer)
    for item in items:
        if os.getppid() == parent:
            job(item)


if __name__ == "__main__":
    _work()
