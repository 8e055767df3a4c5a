"""How the linking of general tables reaches its three services."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from knowstfm.data.retries import Retries

KEY_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
WIKIMEDIA_DOMAIN = "wikidata.org"


@dataclass(frozen=True)
class LinkSettings:
    """The services that `link_columns` asks, and whether it may pay for them.

    Examples
    --------
    >>> LinkSettings(contact="you@example.org").paid_calls
    False
    """

    paid_calls: bool = False  # whether Gemini may be called
    model: str = "gemini-3.1-pro-preview"  # Google's replacement for the paper's retired gemini-3-pro-preview
    api_version: str = "v1beta"
    temperature: float | None = 0.0  # the paper's; None leaves it to the model
    gemini_url: str | None = None
    search_url: str = "https://www.wikidata.org/w/api.php"
    sparql_url: str = "https://query.wikidata.org/sparql"
    contact: str = ""  # an e-mail address or URL, which Wikimedia asks of every client
    pause: float | None = None  # seconds between searches; None keeps to Wikimedia's limit
    candidates: int = 5  # kept per search
    ancestor_depth: int = 4
    retries: Retries = field(default_factory=Retries)

    def __post_init__(self) -> None:
        if self.ancestor_depth < 1 or not 1 <= self.candidates <= 50:
            raise ValueError(
                f"ancestor_depth={self.ancestor_depth} must be positive, and candidates={self.candidates} 1 to 50."
            )

    def require_contact(self, *urls: str) -> None:
        """Refuse to call Wikimedia without a contact: its policy forbids that, and it may block who does."""
        hosts = [f".{urlsplit(url).hostname}" for url in urls]
        if not self.contact.strip() and any(host.endswith(f".{WIKIMEDIA_DOMAIN}") for host in hosts):
            raise ValueError(
                "Wikidata asks every client for a contact: your e-mail address, or a URL. Give it as `--contact "
                "ADDRESS` to a command, as `linking: {contact: ADDRESS}` in the configuration, or as "
                "`LinkSettings(contact=ADDRESS)`. It is sent only with the requests for items and edges."
            )


def has_key() -> bool:
    return any(map(os.environ.get, KEY_VARIABLES))
