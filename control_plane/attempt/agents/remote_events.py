"""Reads the events and errors that `adk api_server` streams."""

import json
import re
import time
from collections import defaultdict
from typing import Any

from assay_core.models.faults import FaultKind, kind_of
from assay_core.submission import Usage
from control_plane.attempt.clock import milliseconds_since
from control_plane.attempt.spec import Ending
from control_plane.attempt.transcript import Transcript

Json = dict[str, Any]

# Not every model class of ADK says which model it called. The settings can give this name a price.
_UNNAMED_MODEL = "remote"

# The exceptions of the providers' SDKs and of LiteLLM, by the HTTP status that each stands for.
_MODEL_ERRORS = {
    **dict.fromkeys(["APIConnectionError", "APITimeoutError", "InternalServerError", "OverloadedError"], 503),
    **dict.fromkeys(["ServiceUnavailableError", "BadGatewayError"], 503),
    **dict.fromkeys(["RateLimitError", "_ResourceExhaustedError"], 429),
    **dict.fromkeys(["AuthenticationError", "PermissionDeniedError"], 401),
    "BadRequestError": 400,
    "ContextWindowExceededError": 413,
}
# Where one class serves for several statuses, its message begins with the status.
_STATUS = re.compile(r"(?:ClientError|ServerError): (\d{3}) [A-Z_]+|\w+Error: Error code: (\d{3})")
_ENDINGS = {
    FaultKind.TRANSIENT: Ending.OUTAGE,
    FaultKind.CONTEXT_FULL: Ending.CONTEXT_FULL,
    FaultKind.REFUSED: Ending.MODEL_REFUSED,
    FaultKind.REJECTED: Ending.FAULT,
}


def ending_of(error: str) -> Ending:
    """`error` is `TYPE: MESSAGE`. Whatever is not recognisably its model's fault is the agent's."""
    name = error.partition(":")[0]
    if name == "LlmCallsLimitExceededError":
        return Ending.TURN_LIMIT
    found = _STATUS.match(error)
    status = int(found[1] or found[2]) if found else _MODEL_ERRORS.get(name)
    return _ENDINGS[kind_of(status, error)] if status else Ending.AGENT_CRASHED


def parts_of(event: Json) -> list[Json]:
    return list((event.get("content") or {}).get("parts") or [])


def is_model_call(event: Json) -> bool:
    """An agent's own code can send events too."""
    return any(key in event for key in ("usageMetadata", "modelVersion", "finishReason"))


class Recorder:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        # The server's ids may be missing or repeat, so the transcript has its own.
        self._open_calls: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.last_event_at = time.monotonic()

    def spending(self, event: Json) -> None:
        usage, duration_ms = _usage(event.get("usageMetadata") or {}), milliseconds_since(self.last_event_at)
        with self._transcript.by(event.get("author")):
            self._transcript.reported_call(usage, duration_ms, event.get("modelVersion") or _UNNAMED_MODEL)

    def content(self, event: Json) -> None:
        transcript, parts = self._transcript, parts_of(event)
        with transcript.by(event.get("author")):
            if thoughts := "\n\n".join(part["text"] for part in parts if part.get("text") and part.get("thought")):
                transcript.thinking(thoughts)
            if message := "".join(part.get("text") or "" for part in parts if not part.get("thought")).strip():
                transcript.message(message)
            for part in parts:
                if call := part.get("functionCall"):
                    call_id = f"call-{len(transcript.tool_calls) + 1}"
                    self._open_calls[call.get("id"), call.get("name")].append(call_id)
                    transcript.tool_call(call_id, call.get("name") or "unnamed", call.get("args") or {})
                elif result := part.get("functionResponse"):
                    self._result(result)
            if code := event.get("errorCode"):
                transcript.notice(f"{code}: {event.get('errorMessage', '')}")
        self.last_event_at = time.monotonic()

    def _result(self, result: Json) -> None:
        waiting = self._open_calls[result.get("id"), result.get("name")]  # type: ignore[index]
        if waiting and self._transcript.awaits_result(call_id := waiting.pop(0)):
            response = result.get("response") or {}
            value = response["result"] if response.keys() == {"result"} else response
            self._transcript.tool_result(
                call_id,
                value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
                succeeded=not response.get("error") and response.get("status") != "error",
            )


def _usage(counts: Json) -> Usage:
    prompt = counts.get("promptTokenCount", 0) + counts.get("toolUsePromptTokenCount", 0)
    reasoning, total = counts.get("thoughtsTokenCount", 0), counts.get("totalTokenCount", 0)
    # Providers differ on whether the candidates include the reasoning. The total has it once.
    completion = total - prompt if total > prompt else counts.get("candidatesTokenCount", 0) + reasoning
    return Usage(
        prompt_tokens=prompt,
        completion_tokens=completion,
        cache_read_tokens=counts.get("cachedContentTokenCount", 0),
        reasoning_tokens=reasoning,
    )
