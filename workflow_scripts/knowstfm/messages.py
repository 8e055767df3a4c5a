"""Wording that errors and notes share."""

from collections.abc import Iterable


def listed(names: Iterable[object], most: int = 12) -> str:
    quoted = [repr(str(name)[:80]) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")
