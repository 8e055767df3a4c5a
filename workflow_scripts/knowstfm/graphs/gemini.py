"""Asking Gemini for JSON. A blocked, cut-off or malformed reply raises; it is never an empty answer."""

import json
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import jsonschema

from knowstfm.data.retries import TRANSIENT_STATUSES, ServiceError, TransientError, retry_after
from knowstfm.graphs.settings import LinkSettings, clients_installed

_TIMEOUT_FACTOR = 5  # a reply is silent until the model has finished thinking


class Answer(NamedTuple):
    content: Any
    model: str  # the version that answered, which a rerouted name makes differ from the one asked for


def has_key() -> bool:
    return bool(os.environ.get("GEMINI_API_KEY") or os.environ.get("GOOGLE_API_KEY"))


def ask(prompt: str, schema: dict[str, Any], settings: LinkSettings) -> Answer:
    if not settings.paid_calls:
        raise PermissionError("Gemini calls are paid for, and paid_calls is off.")
    with clients_installed():
        import httpx2
        from google import genai
        from google.genai import errors, types

    options = types.HttpOptions(
        api_version=settings.api_version,
        base_url=settings.gemini_url,
        timeout=1000 * _TIMEOUT_FACTOR * settings.retries.timeout,
    )
    config = types.GenerateContentConfig(
        temperature=settings.temperature, response_mime_type="application/json", response_json_schema=schema
    )

    def request() -> types.GenerateContentResponse:
        try:
            with genai.Client(vertexai=False, http_options=options) as client:
                return client.models.generate_content(model=settings.model, contents=prompt, config=config)
        except errors.APIError as error:
            message = (
                f"Gemini ({settings.model}, API {settings.api_version}) answered HTTP {error.code}: {error.message}"
            )
            if error.code in TRANSIENT_STATUSES:
                wait = max(retry_after(getattr(error.response, "headers", {})), _retry_delay(error.details))
                raise TransientError(message + (f" It asks to wait {wait:.0f} s." if wait else ""), wait) from error
            raise ServiceError(
                f"{message} Check the key and the settings model, api_version and temperature."
            ) from error
        except (httpx2.TransportError, json.JSONDecodeError) as error:
            raise TransientError(f"Gemini sent no whole reply ({type(error).__name__})") from error

    reply = settings.retries.call(request)
    if not reply.candidates:
        reason = reply.prompt_feedback and reply.prompt_feedback.block_reason
        raise ServiceError(
            f"Gemini refused the prompt ({getattr(reason, 'name', 'no reason given')}). Reword the descriptions."
        )
    if (finish := reply.candidates[0].finish_reason) != types.FinishReason.STOP:
        raise ServiceError(
            f"Gemini's reply was cut off ({getattr(finish, 'name', finish)}). Try again with temperature unset."
        )
    try:
        content = json.loads(reply.text or "")
        jsonschema.validate(content, schema)
    except (json.JSONDecodeError, jsonschema.ValidationError) as error:
        raise ServiceError(f"Gemini's reply is not the JSON asked for: {getattr(error, 'message', error)}") from error
    return Answer(content, reply.model_version or settings.model)


def ask_per_column(prompt: str, schema: dict[str, Any], columns: Iterable[str], settings: LinkSettings) -> Answer:
    """`ask` for a list of entries, one for each of `columns`. The answer's content maps a column to its entry."""
    content, model = ask(prompt, schema, settings)
    named = [entry["column"] for entry in content["columns"]]
    if faulty := [column for column in columns if named.count(column) != 1]:
        raise ServiceError(f"Gemini's reply does not have exactly one entry for each of {faulty[:5]}. Try again.")
    return Answer(dict(zip(named, content["columns"], strict=True)), model)


def _retry_delay(body: Any) -> float:
    """The seconds that an error's body asks for, as in {"@type": ".../google.rpc.RetryInfo", "retryDelay": "37s"}."""
    try:
        delays = [detail["retryDelay"] for detail in body.get("error", body)["details"] if "retryDelay" in detail]
        return float(delays[0].removesuffix("s"))
    except (AttributeError, LookupError, TypeError, ValueError):
        return 0.0
