"""The OTLP/HTTP receiver: takes from an agent's `gen_ai` spans the calls that the gateway did not see."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from assay_core.submission import Usage
from control_plane.attempt.gateway.recorder import Recorder
from control_plane.attempt.gateway.relay import Exchange
from control_plane.attempt.gateway.replies import Call, Json, arguments, text_of
from control_plane.attempt.gateway.routes import Result

_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion")
_PROVIDERS = {"gcp.gemini": "gemini", "gcp.gen_ai": "gemini"}


@dataclass(frozen=True)
class Span:
    id: str
    parent: str
    began: float
    ended: float
    failed: bool
    attributes: Json

    def get(self, *names: str) -> Any:
        return next((self.attributes[key] for name in names if (key := f"gen_ai.{name}") in self.attributes), None)

    def text(self, *names: str) -> str:
        return str(self.get(*names) or "")

    @property
    def duration_ms(self) -> int:
        return max(0, round((self.ended - self.began) * 1000))


def read_spans(body: bytes, content_type: str) -> Iterator[Span]:
    export = json.loads(body) if content_type == "application/json" else _from_protobuf(body)
    for resource in export.get("resourceSpans", ()):
        for span in (span for scope in resource.get("scopeSpans", ()) for span in scope.get("spans", ())):
            yield Span(
                id=str(span.get("spanId", "")),
                parent=str(span.get("parentSpanId", "")),
                began=int(span.get("startTimeUnixNano", 0)) / 1e9,
                ended=int(span.get("endTimeUnixNano", 0)) / 1e9,
                failed=span.get("status", {}).get("code") in (2, "STATUS_CODE_ERROR"),
                attributes={
                    one["key"]: next(iter(one.get("value", {}).values()), None) for one in span.get("attributes", ())
                },
            )


def _from_protobuf(body: bytes) -> Json:
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        export: Json = MessageToDict(ExportTraceServiceRequest.FromString(body))
    except DecodeError as error:
        raise ValueError(str(error)) from None
    return export


class SpanReceiver:
    def __init__(self, recorder: Recorder, exchanges: Sequence[Exchange]) -> None:
        self._recorder = recorder
        self._exchanges = exchanges
        self._seen: set[str] = set()
        self._model_spans: list[Span] = []

    def take(self, span: Span) -> bool:
        """Whether it added a model call."""
        # An exporter sends a batch again if it missed our answer.
        if span.id and span.id in self._seen:
            return False
        self._seen.add(span.id)
        operation = span.get("operation.name")
        with self._recorder.transcript.by(span.text("agent.name")):
            if operation == "execute_tool" and not self._recorder.reports_steps:
                self._tool(span)
            elif operation in _MODEL_OPERATIONS or (operation is None and span.get("request.model")):
                return self._model_call(span)
        return False

    def _model_call(self, span: Span) -> bool:
        known = span.failed or self._is_known(span)
        self._model_spans.append(span)
        if known:
            return False
        usage = Usage(
            prompt_tokens=span.get("usage.input_tokens", "usage.prompt_tokens"),
            completion_tokens=span.get("usage.output_tokens", "usage.completion_tokens"),
            cache_read_tokens=span.get("usage.cache_read.input_tokens"),
            cache_write_tokens=span.get("usage.cache_creation.input_tokens"),
        )
        provider, name = span.text("provider.name", "system") or "unknown", span.text("request.model", "response.model")
        model = f"{_PROVIDERS.get(provider, provider)}/{name or 'unknown'}"
        self._recorder.transcript.reported_call(usage, span.duration_ms, model)
        return True

    def _is_known(self, span: Span) -> bool:
        """A call that passed the gateway, or that a framework and the client below it both traced."""
        reply_id = span.get("response.id")
        for exchange in self._exchanges:
            if reply_id and exchange.reply_id:
                if reply_id == exchange.reply_id:
                    return True
            elif span.began <= (exchange.ended or time.time()) and exchange.began <= span.ended:
                return True
        return any(
            (reply_id and reply_id == other.get("response.id"))
            or (span.id and other.id and (span.id == other.parent or other.id == span.parent))
            for other in self._model_spans
        )

    def _tool(self, span: Span) -> None:
        recorder = self._recorder
        call = Call(span.text("tool.call.id"), span.text("tool.name"), arguments(span.get("tool.call.arguments")))
        alike = [use for use in recorder.tools if not use.traced and use.call.name == call.name]
        # Frameworks make up ids of their own, so the name has to do where the id does not.
        use = next((use for use in alike if use.call.id == call.id), alike[0] if alike else None)
        use = use or recorder.tool_call(call)
        use.traced = True
        if recorder.transcript.awaits_result(use.recorded_id) and (not alike or span.get("tool.call.result")):
            recorder.finish(
                use, Result(call.id, text_of(span.get("tool.call.result")), not span.failed), span.duration_ms
            )
