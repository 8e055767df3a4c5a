"""Sparing the garbage collector its walks over the many objects of PyTorch and SciPy: a third of a short job's time."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused() -> Iterator[None]:
    """For imports and compiling, which leave little garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def skip_last_collection() -> None:
    """For a process of our own, which closes its files itself."""
    atexit.register(gc.freeze)
