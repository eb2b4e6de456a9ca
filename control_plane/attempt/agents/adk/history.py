"""From a transcript back to ADK's conversation, so that an attempt or a session goes on where it stopped."""

from google.adk.events.event import Event
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from control_plane.attempt.agents.adk.turns import record_reply
from control_plane.attempt.agents.base import Attempt
from control_plane.attempt.transcript import CUT_OFF

AGENT = "agent"


def user_content(text: str) -> types.Content:
    return types.Content(role="user", parts=[types.Part(text=text)])


def conversation(attempt: Attempt) -> list[Event]:
    """All that was said, up to and including what the model must now answer, or else its final reply."""
    history, transcript = attempt.spec.history, attempt.transcript
    results = {event.call_id: event.text for event in history if event.kind == "tool_result"}
    steps: list[Event] = []
    reply, recorded = None, set[str]()
    for event in history:
        if event.kind == "user":
            steps.append(Event(author="user", content=user_content(event.text or "")))
        elif event.reply:
            reply, recorded = LlmResponse.model_validate_json(event.reply), set()
            steps += _steps_of(reply, results)
        recorded.add(event.kind)
    if reply:
        # A crash may have come between the reply's own event and those that show it.
        record_reply(reply, transcript, recorded)
        transcript.cut_off_tool_calls()
    if not steps:
        transcript.user(attempt.prompt)
        steps.append(Event(author="user", content=user_content(attempt.prompt)))
    return steps


def _steps_of(reply: LlmResponse, results: dict[str | None, str | None]) -> list[Event]:
    content = reply.content if reply.content and reply.content.parts else None
    if content and reply.finish_reason == types.FinishReason.MAX_TOKENS:
        content = types.Content(role="model", parts=[part for part in content.parts or [] if not part.function_call])
    step = Event(author=AGENT, content=content, finish_reason=reply.finish_reason, error_code=reply.error_code)
    answers = [
        types.FunctionResponse(id=call.id, name=call.name, response={"result": results.get(call.id, CUT_OFF)})
        for call in step.get_function_calls()
    ]
    parts = [types.Part(function_response=answer) for answer in answers]
    return [step, Event(author="user", content=types.Content(role="user", parts=parts))] if parts else [step]
