"""Wording that errors and notes share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


def listed(names: Iterable[object], most: int = 12) -> str:
    quoted = [repr(str(name)[:80]) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the imports of an optional package."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs the extra `{extra}` ({error}). In knowstfm's checkout, run: pip install '.[{extra}]'"
        ) from error
