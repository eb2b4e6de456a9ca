"""Reduces a recording to what a model needs to write a question: the task, the results and the final answer."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from control_plane.attempt.spec import Event
from control_plane.authoring.scrubbing import Scrubber
from control_plane.authoring.sources import Recording

MAX_STEPS, MAX_EVENTS, MAX_ARTIFACTS = 20, 50, 20
_LIMITS = {"user": 3000, "message": 1500, "tool_call": 1200, "tool_result": 1500}
_ANSWER, _SUMMARY, _PATH, _FILE = 6000, 300, 240, 600
# Three digits, so that a result is found in an output that has more decimals than the answer.
_VALUE = re.compile(r"\d(?:\.?\d){2}")


class _Step(NamedTuple):
    number: int
    # Positions among the events.
    call: int
    result: int | None


def evidence_of(recording: Recording, scrubber: Scrubber) -> dict[str, Any]:
    events = recording.events

    def shown(text: str, limit: int) -> str:
        # Scrubbed before the last cut, which could otherwise leave half of a key.
        return _clip(scrubber.text(_clip(text, limit + 20_000)), limit)

    def describe(step: _Step) -> dict[str, Any]:
        call, result = events[step.call], None if step.result is None else events[step.result]
        return {
            "step_number": step.number,
            "action": shown(f"{call.tool_name} {_text(call)}", _SUMMARY),
            "summary": shown(_text(result), _SUMMARY) if result else "",
            "status": "success" if result and result.succeeded else "failed",
            "tool_call_count": 1,
            "artifact_count": sum(path in _text(call) for path in artifacts),
        }

    def start_of(content: bytes) -> str:
        return "[binary]" if b"\0" in content[:_FILE] else shown(content[: _FILE * 4].decode(errors="replace"), _FILE)

    artifacts = recording.artifacts[:MAX_ARTIFACTS]
    users, messages = ([at for at, event in enumerate(events) if event.kind == kind] for kind in ("user", "message"))
    answer = _text(events[messages[-1]]) if messages else ""
    steps = _best_steps(events, answer, artifacts)
    of_steps = [at for step in steps for at in (step.call, step.result) if at is not None]
    by_worth = [*users[:1], *messages[-1:], *users[:-6:-1], *of_steps, *users[::-1], *messages[::-1]]
    return {
        "schema_version": "matcreator.session-question-trajectory.v1",
        "source": {
            "session_id": recording.source.session_id,
            "owner_id": recording.owner_id,
            "event_count": len(events),
            "artifact_count": len(recording.artifacts),
        },
        "final_answer": shown(answer, _ANSWER),
        "steps": [describe(step) for step in sorted(steps)],
        "events": [
            {"number": at + 1, "kind": events[at].kind, "text": shown(_text(events[at]), _LIMITS[events[at].kind])}
            for at in sorted(list(dict.fromkeys(by_worth))[:MAX_EVENTS])
        ],
        "artifacts": [shown(path, _PATH) for path in artifacts],
        "inputs": list(recording.inputs),
        "file_excerpts": {f"inputs/{path}": start_of(data) for path, data in list(recording.inputs.items())[:10]}
        | {
            shown(path, _PATH): start_of(recording.outputs[path])
            for path in artifacts[:10]
            if path in recording.outputs
        },
    }


def _best_steps(events: Sequence[Event], answer: str, artifacts: Sequence[str]) -> list[_Step]:
    """Those that gave the answer's values, then those that made its files, then the latest that worked."""
    results = {event.call_id: at for at, event in enumerate(events) if event.kind == "tool_result"}
    calls = [at for at, event in enumerate(events) if event.kind == "tool_call"]
    steps = [_Step(number, at, results.get(events[at].call_id)) for number, at in enumerate(calls, 1)]
    values = set(_VALUE.findall(answer))

    def worth(step: _Step) -> tuple[bool, bool, bool, int]:
        if step.result is None or not events[step.result].succeeded:
            return False, False, False, step.number
        output, command = _clip(_text(events[step.result]), _LIMITS["tool_result"]), _text(events[step.call])
        return bool(values & set(_VALUE.findall(output))), any(path in command for path in artifacts), True, step.number

    return sorted(steps, key=worth, reverse=True)[:MAX_STEPS]


def _text(event: Event) -> str:
    return json.dumps(event.args or {}, ensure_ascii=False) if event.kind == "tool_call" else event.text or ""


def _clip(text: str, limit: int) -> str:
    """Cut in the middle, since a result tends to stand at the end."""
    half = (limit - 5) // 2
    return text if len(text) <= limit else f"{text[:half]} […] {text[-half:]}"
