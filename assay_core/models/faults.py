"""Why a model call failed, and whether waiting can mend it."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from assay_core.models.endpoint import ModelEndpoint


class FaultKind(Enum):
    # An outage or a rate limit: the same request may work soon.
    TRANSIENT = auto()
    CONTEXT_FULL = auto()
    # A bad key, an unknown model or a spent quota: no request works until a person acts.
    REFUSED = auto()
    # This request is unacceptable, though others may not be.
    REJECTED = auto()


class ModelFault(Exception):
    def __init__(self, kind: FaultKind, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after


_CONTEXT_FULL = re.compile(
    r"context[ _](length|window|size|limit)|prompt is too long|input is too long|maximum model length"
    r"|exceeds the maximum number of tokens|request_too_large|but the model takes at most",
    re.IGNORECASE,
)
# Gemini speaks of an exceeded quota for a limit per minute too, so those words alone prove nothing.
_QUOTA_SPENT = re.compile(r"insufficient_quota|credit balance|billing_hard_limit|usage limits|PerDay")
_BAD_SET_UP = re.compile(
    r"api[ _]key|model_not_found|(invalid|unknown|not a valid) model|does not support tools|tool.choice", re.IGNORECASE
)
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")
_DETAIL_LENGTH = 1000
NO_REPLY = "gave no usable reply"
SILENT = "took a request and stayed silent"
# A longer wait is a spent quota by another name.
MAX_WAIT_SECONDS = 900


def diagnose(error: Exception, endpoint: ModelEndpoint) -> ModelFault:
    """Read an exception from any of the providers' SDKs. Each carries the HTTP response, if there was one."""
    detail = str(error.__cause__ or "") if _status(error.__cause__) else ""
    detail = detail or f"{error} {error.__cause__ or ''}".strip() or type(error).__name__
    if endpoint.api_key:
        detail = re.sub(rf"(?<![^\W_]){re.escape(endpoint.api_key)}(?![^\W_])", "[API key]", detail)
    shown = detail[:_DETAIL_LENGTH].rstrip(".")
    status = _status(error)
    if status is None or status < 300:
        return ModelFault(FaultKind.TRANSIENT, f"{endpoint.model} {NO_REPLY}: {shown}.")
    kind = kind_of(status, detail)
    message = f"{endpoint.model} answered with HTTP {status}: {shown}."
    retry_after = _retry_after(error.response.headers, detail)  # type: ignore[attr-defined]
    if kind is FaultKind.TRANSIENT and (retry_after or 0) > MAX_WAIT_SECONDS:
        return ModelFault(FaultKind.REFUSED, f"{message} It asks for a wait of {(retry_after or 0) / 60:.0f} minutes.")
    if kind is FaultKind.REFUSED:
        message += " Check the model's name, its URL, the API key and the account's quota."
    return ModelFault(kind, message, retry_after)


def _status(error: BaseException | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def kind_of(status: int, detail: str) -> FaultKind:
    if status < 400 or status in (401, 402, 403, 404, 405) or (status < 500 and _QUOTA_SPENT.search(detail)):
        return FaultKind.REFUSED
    if status in (408, 409, 425, 429, 499) or status >= 500:
        return FaultKind.TRANSIENT
    if status == 413 or _CONTEXT_FULL.search(detail):
        return FaultKind.CONTEXT_FULL
    return FaultKind.REFUSED if _BAD_SET_UP.search(detail) else FaultKind.REJECTED


def _retry_after(headers: Mapping[str, str], detail: str) -> float | None:
    in_body = _RETRY_DELAY.search(detail)
    value = headers.get("retry-after") or (in_body[1] if in_body else "")
    with suppress(ValueError):
        seconds = float(value)
        return max(seconds, 0) if math.isfinite(seconds) else None
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    return None
