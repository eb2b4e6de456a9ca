"""An ADK agent that looks through the evidence with tools, and hands in a question that passes the schema."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from google.adk.agents.llm_agent import LlmAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types
from pydantic import ValidationError

from assay_core.bounded_yaml import load_yaml
from assay_core.models.calls import prepare_provider
from assay_core.question import Question
from assay_core.validation import describe_error
from control_plane.attempt.agents.adk.history import user_content
from control_plane.attempt.agents.adk.turns import REPLY_CUT, call_patiently
from control_plane.attempt.agents.base import Agent, AgentStopped, Attempt
from control_plane.attempt.spec import Ending
from control_plane.authoring.generated import question_in, reply_schema
from control_plane.authoring.jobs import ProjectionJob

_ROUTINE = """
You are shown an outline of the evidence. Read the events and files behind each value before you rely on it.
End by calling submit_question, and mend what it refuses. Call decline if the work holds no result that can be checked.
A question is a JSON object like an item of `questions` here:
"""
_NAME = "projection"


def create(provider: str | None) -> Agent:
    if provider:
        prepare_provider(provider)
    return _project


class _Desk:
    """The tools. Their docstrings are what the model reads."""

    def __init__(self, job: ProjectionJob) -> None:
        self._job = job
        self._evidence = job.invocation["evidence"]
        # The last question handed in, valid or not, or the reason for declining.
        self.outcome: dict[str, Any] | None = None
        self.done = False

    async def read_events(self, first: int, last: int) -> dict[str, Any]:
        """Reads the events whose numbers lie from `first` to `last`."""
        return {"result": [one for one in self._evidence.get("events", []) if first <= one["number"] <= last]}

    async def search_events(self, text: str) -> dict[str, Any]:
        """Finds the events that hold a text, such as a value or a file's name."""
        return {"result": [one for one in self._evidence.get("events", []) if text.lower() in one["text"].lower()][:10]}

    async def read_file(self, path: str) -> dict[str, Any]:
        """Reads an excerpt of an artifact, or of an input as `inputs/NAME`."""
        return {"result": self._evidence.get("file_excerpts", {}).get(path, "There is no excerpt of that file.")}

    async def submit_question(self, question_json: str) -> dict[str, Any]:
        """Validates a question, given as JSON text, and ends the work if it is valid."""
        try:
            self.outcome = question_in(_loaded(question_json))
            checklist = Question.model_validate(self.outcome).scoring_checklist
        except ValidationError as invalid:
            return {"result": [describe_error(error) for error in invalid.errors()[:20]]}
        except ValueError as error:
            return {"result": [f"The text cannot be used: {error}"]}
        refused = [
            f"{one.verify} is not an allowed verifier" for one in checklist if one.verify not in self._job.verifiers
        ]
        self.done = not refused
        return {"result": refused or "Accepted."}

    async def decline(self, reason: str) -> dict[str, Any]:
        """Ends the work without a question, and tells the user why."""
        self.outcome, self.done = {"declined": str(reason)[:1000] or "It gave no reason."}, True
        return {"result": "Noted."}


def _loaded(text: Any) -> Any:
    try:
        return json.loads(text) if isinstance(text, str) else text
    except ValueError:
        # A draft is YAML, so a model may slip into it.
        return load_yaml(text.encode())


async def _project(attempt: Attempt) -> None:
    job, endpoint = ProjectionJob.model_validate_json(attempt.spec.prompt), attempt.spec.model
    desk, transcript = _Desk(job), attempt.transcript

    class CountedModel(BaseLlm):
        async def generate_content_async(
            self, llm_request: LlmRequest, stream: bool = False
        ) -> AsyncGenerator[LlmResponse, None]:
            assert endpoint
            if transcript.turns >= attempt.spec.max_turns:
                raise AgentStopped(Ending.TURN_LIMIT, f"The generator wrote no question in {transcript.turns} calls.")
            reply = await call_patiently(attempt, endpoint, llm_request)
            transcript.model_call(reply.usage, reply.duration_ms)
            if reply.response.finish_reason == types.FinishReason.MAX_TOKENS:
                raise AgentStopped(Ending.REPLY_CUT, REPLY_CUT)
            yield reply.response

    assert endpoint
    agent = LlmAgent(
        name=_NAME,
        model=CountedModel(model=endpoint.name),
        # A function, since ADK reads braces in a plain instruction as variables.
        instruction=lambda _: job.instruction + _ROUTINE + json.dumps(reply_schema(job.verifiers)),
        tools=[desk.read_events, desk.search_events, desk.read_file, desk.submit_question, desk.decline],
        on_tool_error_callback=lambda tool, args, tool_context, error: {"result": f"The call failed: {error}"[:500]},
    )
    runner = InMemoryRunner(agent, app_name=_NAME)
    session = await runner.session_service.create_session(app_name=_NAME, user_id=_NAME)
    evidence = job.invocation["evidence"]
    outline = {name: part for name, part in evidence.items() if name not in ("events", "file_excerpts")}
    if "events" in evidence:
        outline["events"] = [f"{one['number']} {one['kind']}: {one['text'][:100]}" for one in evidence["events"]]
    message = user_content(json.dumps(job.invocation | {"evidence": outline}, ensure_ascii=False))
    said = ""
    try:
        async with aclosing(runner.run_async(user_id=_NAME, session_id=session.id, new_message=message)) as run:
            async for event in run:
                parts = (event.content and event.content.parts) or []
                said = "".join(part.text for part in parts if part.text and not part.thought)
                if desk.done:
                    break
    except AgentStopped:
        # A question with faults is still one that its author can mend.
        if not desk.outcome:
            raise
    transcript.message(json.dumps(desk.outcome, default=str) if desk.outcome else said)
