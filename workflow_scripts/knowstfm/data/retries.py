"""One retry policy for every outside service."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import NoReturn

import tenacity

TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)


class ServiceError(RuntimeError):
    """An outside service gave no usable answer. Nothing was stored."""


class TransientError(ServiceError):
    """A failure that another attempt may get past, no sooner than `retry_after` seconds from now."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Retries:
    attempts: int = 5
    first_wait: float = 2.0  # seconds, doubled after each failure
    longest_wait: float = 300.0  # a service that asks for more than this is given up on
    timeout: int = 120  # seconds of silence

    def call[Answer](self, request: Callable[[], Answer]) -> Answer:
        def wait(state: tenacity.RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            return max(self.first_wait * 2 ** (state.attempt_number - 1), getattr(error, "retry_after", 0.0))

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, TransientError) and error.retry_after <= self.longest_wait
            ),
            stop=tenacity.stop_after_attempt(self.attempts),
            wait=wait,
            reraise=True,
        )(request)


def user_agent(contact: str = "") -> str:
    """Dataverse refuses the default agent of `requests`, and Wikimedia wants contact details in it."""
    return f"knowstfm/{version('knowstfm')}" + (f" ({contact})" if contact else "")


def retry_after(headers: Mapping[str, str]) -> float:
    """The Retry-After header in seconds. HTTP allows a number or a date, and a name in any case."""
    value = next((value for name, value in headers.items() if name.lower() == "retry-after"), "0").strip()
    try:
        return (
            float(value) if value[:1].isdigit() else (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        )
    except TypeError, ValueError:
        return 0.0


def raise_status(url: str, status: int, headers: Mapping[str, str]) -> NoReturn:
    """A 403 is final: Wikidata bans clients that insist."""
    wait = retry_after(headers)
    message = f"{url} answered HTTP {status}" + (f" and asks to wait {wait:.0f} s" if wait > 0 else "")
    raise TransientError(message, wait) if status in TRANSIENT_STATUSES else ServiceError(message)
