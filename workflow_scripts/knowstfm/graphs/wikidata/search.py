"""Stage 2: candidates from Wikidata's wbsearchentities."""

import re
import time
from typing import Any

import requests

from knowstfm.data.retries import ServiceError, TransientError, raise_status, retry_after, user_agent
from knowstfm.graphs.settings import LinkSettings

QID = re.compile(r"Q[1-9][0-9]*")
_PAUSE = 0.35  # seconds: Wikimedia allows 200 requests a minute
_BUSY = ("maxlag", "ratelimited", "cirrussearch-too-busy-error", "internal_api_error")


def search(term: str, settings: LinkSettings) -> list[dict[str, str]]:
    """The best matches, as qid, label and description. An empty list only ever means that Wikidata found nothing."""
    settings.require_contact(settings.search_url)
    query: dict[str, Any] = {"action": "wbsearchentities", "search": term, "limit": settings.candidates, "maxlag": 5}
    query |= {"language": "en", "uselang": "en", "type": "item", "format": "json"}
    headers = {"User-Agent": f"{user_agent(settings.contact)} requests/{requests.__version__}"}

    def request() -> list[dict[str, Any]]:
        time.sleep(_PAUSE if settings.pause is None else settings.pause)
        try:
            reply = requests.get(settings.search_url, query, headers=headers, timeout=settings.retries.timeout)
            if reply.status_code != 200:
                raise_status(settings.search_url, reply.status_code, reply.headers)
            body = reply.json()
        except requests.RequestException as error:
            raise TransientError(f"{settings.search_url} sent no whole JSON reply ({type(error).__name__})") from error
        if isinstance(body, dict) and isinstance(problem := body.get("error"), dict):  # these come with status 200
            message = f"Wikidata's search for {term!r} failed: {problem.get('code')}, {problem.get('info')}"
            if problem.get("type") == "wikibase-queryservice":  # another service lags; search itself is well
                query.pop("maxlag", None)
            busy = str(problem.get("code")).startswith(_BUSY)
            raise TransientError(message, retry_after(reply.headers)) if busy else ServiceError(message)
        if not isinstance(body, dict) or not isinstance(body.get("search"), list):
            raise ServiceError(f"{settings.search_url} sent JSON without search results. Check the setting search_url.")
        return body["search"]

    return [
        {"qid": hit["id"], "label": _term(hit, "label"), "description": _term(hit, "description")}
        for hit in settings.retries.call(request)
        if QID.fullmatch(hit.get("id", ""))
    ]


def _term(hit: dict[str, Any], kind: str) -> str:
    return hit.get(kind) or (hit.get("display") or {}).get(kind, {}).get("value", "")
