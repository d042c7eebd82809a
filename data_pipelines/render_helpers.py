"""Other processes that render chunks of an image store, so that every core is at work."""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import Any

_CHUNKS_TO_BE_WORTH_IT = 3  # starting and compiling take about as long as one chunk
_MOST = 32  # each holds about 0.3 GB


@contextlib.contextmanager
def helping(store: Any, chunks: Sequence[int]) -> Iterator[None]:
    """While the block runs, helpers call `store.build` on the chunks that nobody has begun.

    They are new interpreters, since `multiprocessing` would run the user's script again.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    count = min(cores, _MOST, len(chunks) // _CHUNKS_TO_BE_WORTH_IT) - 1
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "PYTHONPATH": os.pathsep.join(sys.path)}
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            # A helper's fault is met again, and reported, when this process reaches that chunk.
            helper = subprocess.Popen(
                [sys.executable, "-m", __name__],
                stdin=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment,
            )
            stack.enter_context(helper)
            stack.callback(helper.kill)
            assert helper.stdin is not None
            with contextlib.suppress(BrokenPipeError), helper.stdin:
                pickle.dump((os.getpid(), store, chunks), helper.stdin)
        yield


def _help() -> None:
    parent, store, chunks = pickle.load(sys.stdin.buffer)
    for chunk in chunks:
        if os.getppid() == parent:
            store.build(chunk, wait=False)


if __name__ == "__main__":
    _help()
