"""Runs an ADK agent folder for one message, inside the sandbox, and reports each step to the gateway.

It also runs in an agent's own environment, so it imports only ADK and the client of the campaign's provider.
"""

import asyncio
import functools
import http.client
import importlib
import json
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CANNOT_LOAD = 78
# The gateway takes this cap out of the request again.
_NO_CAP = -1
_ANTHROPIC_CAP = 32_000
# The gateway repeats failed calls, and the attempt has its own time limit.
_PATIENCE_SECONDS = 30 * 86_400
_USER = "user"


def connect(provider: str, name: str, transport: Any = None) -> Any:
    """ADK's class for the provider. The variables lead it to the gateway, by plain HTTP: no certificates are read."""
    options: dict[str, Any] = {"verify": False, "trust_env": False, "transport": transport}
    if provider == "openai":
        import openai
        from google.adk.integrations.openai import OpenAILlm

        client = openai.AsyncOpenAI(http_client=openai.DefaultAsyncHttpxClient(**options), timeout=None, max_retries=0)
        return OpenAILlm(model=name, client=client, max_tokens=_NO_CAP)
    if provider == "anthropic":
        import anthropic
        from google.adk.models.anthropic_llm import AnthropicLlm

        http_client = anthropic.DefaultAsyncHttpxClient(**options)
        claude = anthropic.AsyncAnthropic(http_client=http_client, timeout=_PATIENCE_SECONDS, max_retries=0)
        return AnthropicLlm(model=name, client=claude, max_tokens=_ANTHROPIC_CAP)
    from google.adk.models.google_llm import Gemini

    return Gemini(model=name, base_url=os.environ["GOOGLE_GEMINI_BASE_URL"])


def report(steps: list[dict[str, Any]]) -> None:
    """Waits for the answer, so that a tool call is in the transcript before it runs."""
    if steps:
        gateway = http.client.HTTPConnection(os.environ["ASSAY_GATEWAY_URL"].removeprefix("http://"))
        headers = {"x-api-key": os.environ["ASSAY_GATEWAY_KEY"], "Content-Type": "application/json"}
        gateway.request("POST", "/assay/steps", json.dumps(steps, default=str).encode(), headers)
        gateway.getresponse().read()
        gateway.close()


def steps_of(event: Any) -> Iterator[dict[str, Any]]:
    parts = (not event.partial and event.content and event.content.parts) or []
    for kind, thought in (("thinking", True), ("message", False)):
        if text := "".join(part.text for part in parts if part.text and bool(part.thought) == thought).strip():
            yield {"kind": kind, "text": text}
    for part in parts:
        if call := part.function_call:
            yield {"kind": "tool_call", "call_id": call.id or "", "tool_name": call.name or "", "args": call.args or {}}
        elif result := part.function_response:
            response = result.response or {}
            plain = response["result"] if list(response) == ["result"] else response
            yield {
                "kind": "tool_result",
                "call_id": result.id or "",
                "tool_name": result.name or "",
                "text": plain if isinstance(plain, str) else json.dumps(plain, default=str, ensure_ascii=False),
                "succeeded": not (response.get("error") or response.get("status") == "error"),
            }
    if event.error_code:
        yield {"kind": "notice", "text": f"{event.author}: {event.error_message or event.error_code}"}


def use_for_every_agent(model: Any, label: str) -> None:
    """The model that the campaign names is the one that runs, also in agents that are tools or are made later."""
    from google.adk.agents.llm_agent import LlmAgent

    names = {"", model.model, label}

    def the_model(agent: LlmAgent) -> Any:
        if (own := getattr(agent.model, "model", agent.model)) not in names:
            names.add(own)
            report([{"kind": "notice", "text": f"The agent names the model {own}. {label} runs in its place."}])
        return model

    LlmAgent.canonical_model = property(the_model)  # type: ignore[method-assign,assignment]


def load(folder: Path) -> Any:
    from google.adk.cli.utils.agent_loader import AgentLoader

    if not folder.name.isidentifier():
        # ADK takes the folder's name for a module's.
        alias = Path(os.environ["TMPDIR"], "assay-agents", "agent_folder")
        if not alias.is_symlink():
            alias.parent.mkdir(exist_ok=True)
            alias.symlink_to(folder)
        sys.path.insert(0, str(alias.parent))
        module = importlib.import_module(f"{alias.name}.agent" if (folder / "agent.py").exists() else alias.name)
        return getattr(module, "app", None) or module.root_agent
    return AgentLoader(str(folder.parent)).load_agent(folder.name)


async def converse(loaded: Any, prompt: str, saved: Path | None, session_id: str = "rehearsal") -> None:
    """`saved` carries the ADK session, and a file beside it the artifacts, from one user turn to the next."""
    from google.adk.agents.run_config import RunConfig
    from google.adk.apps.app import App
    from google.adk.events.event import Event
    from google.adk.memory.in_memory_memory_service import InMemoryMemoryService
    from google.adk.plugins.base_plugin import BasePlugin
    from google.adk.runners import Runner
    from google.adk.sessions.in_memory_session_service import InMemorySessionService
    from google.genai import types

    # A plugin, since the runner does not yield the events of an agent that is called as a tool.
    class Reporter(BasePlugin):
        async def on_event_callback(self, *, invocation_context: Any, event: Event) -> None:
            report([step | {"author": event.author} for step in steps_of(event)] if saved else [])

    app = loaded if isinstance(loaded, App) else App(name="agent", root_agent=loaded)
    app.plugins.insert(0, Reporter("assay_reporter"))
    sessions, artifacts = InMemorySessionService(), _artifact_service()()
    shelf = saved.with_name(".assay-artifacts.json") if saved else None
    if shelf and shelf.exists():
        artifacts = artifacts.model_validate_json(shelf.read_bytes())
    runner = Runner(
        app=app, session_service=sessions, artifact_service=artifacts, memory_service=InMemoryMemoryService()
    )
    session = await sessions.create_session(app_name=app.name, user_id=_USER, session_id=session_id)
    for line in saved.read_bytes().splitlines() if saved and saved.exists() else ():
        await sessions.append_event(session, Event.model_validate_json(line))
    key: dict[str, Any] = {"user_id": _USER, "session_id": session.id}
    message = types.Content(role="user", parts=[types.Part(text=prompt)])
    try:
        # The turn limit is the gateway's.
        async for _ in runner.run_async(**key, new_message=message, run_config=RunConfig(max_llm_calls=0)):
            pass
    finally:
        await runner.close()
    if shelf and artifacts.artifacts:
        shelf.write_text(artifacts.model_dump_json(fallback=str), encoding="utf-8")
    if saved and (whole := await sessions.get_session(app_name=app.name, **key)):
        lines = (event.model_dump_json(exclude_none=True, fallback=str) for event in whole.events)
        saved.write_text("\n".join(lines), encoding="utf-8")


@functools.cache
def _artifact_service() -> Any:
    from google.adk.artifacts.in_memory_artifact_service import InMemoryArtifactService
    from google.genai import types

    # Written at once, since a limit ends the process without warning and what it left is graded.
    class Artifacts(InMemoryArtifactService):
        async def save_artifact(self, *, filename: str, artifact: Any, **key: Any) -> int:
            version = await super().save_artifact(filename=filename, artifact=artifact, **key)
            _keep(filename, types.Part.model_validate(artifact))
            return version

    return Artifacts


def _keep(name: str, part: Any) -> None:
    """An ADK artifact is a deliverable too."""
    target = (_workspace() / name.removeprefix("user:")).resolve()
    if target.is_relative_to(_workspace()):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(part.inline_data.data if part.inline_data else (part.text or "").encode())


@functools.cache
def _workspace() -> Path:
    return Path.cwd()


def main() -> int:
    task = json.loads(sys.stdin.buffer.read())
    provider, name = os.environ["ASSAY_PROVIDER"], os.environ["ASSAY_MODEL"]
    # Before the agent can change directory.
    _workspace()
    # Its warning about an unlimited number of calls would stand in every error.
    logging.getLogger("google_adk.google.adk.agents.run_config").setLevel(logging.ERROR)
    try:
        use_for_every_agent(connect(provider, name), f"{provider}/{name}")
        loaded = load(Path(task["folder"]))
    except Exception:  # noqa: BLE001 - whatever the agent's modules raise
        traceback.print_exc()
        return CANNOT_LOAD
    asyncio.run(converse(loaded, task["prompt"], Path.home() / ".assay-session.jsonl", task["session"]))
    return 0


if __name__ == "__main__":
    sys.exit(main())
