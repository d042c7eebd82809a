"""Spare cores that get work done ahead of this process, which never depends on them."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import loky

_MOST = 32  # a process that renders holds about 0.3 GB


@contextlib.contextmanager
def working_ahead(job: Callable[[Any], object], items: Sequence[Any], most: int) -> Iterator[None]:
    """Up to `most` workers call `job` on the items. The block redoes whatever fails there."""
    with contextlib.ExitStack() as stack:
        if items and (count := min(loky.cpu_count() - 1, most, _MOST)) > 0:
            # With a timeout, workers end by themselves if this process is killed.
            pool = loky.ProcessPoolExecutor(count, timeout=5, env={"JAX_PLATFORMS": "cpu"})
            stack.callback(pool.shutdown, kill_workers=True)
            for item in items:
                pool.submit(job, item)
        yield
