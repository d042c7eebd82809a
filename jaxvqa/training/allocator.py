"""Keeps freed memory in the process, where the next step can use it again."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def reuse_memory() -> None:
    """On a CPU, XLA allocates a step's scratch space anew each time. glibc gives blocks that
    large back to the kernel, and faulting them in again can take a quarter of the step.

    Call this before JAX starts its threads. It changes the whole process, so only commands do.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
