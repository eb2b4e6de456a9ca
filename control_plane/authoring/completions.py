"""Model calls for authoring. They are made in a worker, since this process never imports ADK."""

import asyncio
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Self, TypeVar
from uuid import uuid4

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from assay_core.errors import AssayError, Conflict, InvalidInput, UpstreamRefused
from assay_core.file_text import excerpt
from assay_core.models.endpoint import ModelEndpoint
from assay_core.models.text import clean_json
from assay_core.validation import describe_errors
from control_plane.accounts import User
from control_plane.attempt.agents import COMPLETION
from control_plane.attempt.spec import LIMITS, AttemptSpec, Ending, Event
from control_plane.authoring.jobs import CompletionJob
from control_plane.authoring.models import Spent
from control_plane.authoring.scrubbing import Scrubber
from control_plane.campaigns.launcher import Launcher
from control_plane.campaigns.meter import Pause
from control_plane.campaigns.models import Configuration, Label
from control_plane.executors.base import Executor
from control_plane.known_secrets import KnownSecrets
from control_plane.model_choice import choose_model, endpoint_of
from control_plane.settings import Settings, Url

T = TypeVar("T")
Schema = TypeVar("Schema", bound=BaseModel)

_SECONDS = 600
_MAX_CALLS = 16
_AT_ONCE_PER_USER = 4
_MAX_REPLY_CHARACTERS = 1_000_000
# Some servers leave a reasoning model's drafts in the reply.
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


class ModelRequest(BaseModel):
    """A name from the settings, by default `llm.model`. Only an admin may give another, or a URL."""

    model_name: Label | None = None
    base_url: Url | None = None


@dataclass(frozen=True)
class Completion(Generic[T]):
    value: T
    spent: Spent


class PaidFor(AssayError):
    """A call that gave nothing usable. `spent` is what it cost all the same."""

    spent: Spent

    @classmethod
    def after(cls, spent: Spent, message: str) -> Self:
        cost = f" (${spent.cost_usd:.4f})" if spent.cost_usd else ""
        tokens = spent.usage.total_tokens
        error = cls(f"{message} This used {tokens:,} tokens{cost}." if tokens else message)
        error.spent = spent
        return error


class UnusableReply(PaidFor, InvalidInput):
    pass


class ModelFailed(PaidFor, UpstreamRefused):
    pass


class Completions:
    def __init__(
        self,
        settings: Callable[[], Settings],
        environment: Mapping[str, str],
        secrets: KnownSecrets,
        executor: Executor,
        launcher: Launcher,
    ) -> None:
        self._settings = settings
        self._environment = environment
        self._secrets = secrets
        self._executor = executor
        self._launcher = launcher
        self._turns: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_AT_ONCE_PER_USER))

    def endpoint(self, user: User, wish: ModelRequest) -> ModelEndpoint:
        """Refuses a model that the user may not call."""
        settings = self._settings()
        return endpoint_of(*choose_model(wish, user, settings, self._environment), settings, self._environment)

    async def check_spending(self, model: ModelEndpoint, cap_usd: float | None) -> None:
        """Refuses a cap on a model without a price."""
        await self._launcher.check_spending(Configuration(max_cost_usd=cap_usd), model, None, call_model=False)

    def scrubber(self) -> Scrubber:
        return Scrubber(self._secrets())

    async def complete(
        self, user: User, model: ModelEndpoint, instruction: str, message: Mapping[str, Any], schema: type[Schema]
    ) -> Completion[Schema]:
        """One call, or `UnusableReply` or `ModelFailed`. OpenAI takes no free-form mapping or `Any` in a schema."""
        shown = json.dumps(await asyncio.to_thread(self.scrubber().value, dict(message)), ensure_ascii=False)
        job = CompletionJob(instruction=instruction, message=shown, reply_schema=schema.model_json_schema())
        reply = await self.run(user, model, COMPLETION, job)
        try:
            return Completion(schema.model_validate(reply.value), reply.spent)
        except ValidationError as invalid:
            problems = describe_errors(invalid.errors()[:3])
            raise UnusableReply.after(reply.spent, f"The model's reply has the wrong form: {problems}.") from None

    async def run(self, user: User, model: ModelEndpoint, agent: str, job: BaseModel) -> Completion[Any]:
        """The JSON that an agent of `in_worker` ends with, whatever its form."""
        model = await self._launcher.served(model)
        meter, spent = self._launcher.meter(model), Spent()

        def on_event(event: Event) -> None:
            nonlocal spent
            meter.observe(event)
            if event.usage:
                spent += Spent(usage=event.usage, cost_usd=event.cost_usd)

        async with self._turns[user.user_id]:
            with tempfile.TemporaryDirectory(prefix="assay-") as scratch:
                spec = AttemptSpec(
                    attempt_id=uuid4().hex,
                    session_id=uuid4().hex,
                    folder=Path(scratch) / agent,
                    prompt=job.model_dump_json(),
                    agent=agent,
                    model=model,
                    model_retries=2,
                    max_turns=_MAX_CALLS,
                    timeout_seconds=_SECONDS,
                )
                try:
                    outcome = await self._executor.run(spec, on_event, meter.permit)
                except Pause as pause:
                    raise Conflict(str(pause)) from None
        if outcome.ending != Ending.FINISHED:
            kind = UnusableReply if outcome.ending in LIMITS else ModelFailed
            raise kind.after(spent, outcome.error or "The model call failed.")
        try:
            return Completion(json_in(outcome.answer), spent)
        except ValueError as error:
            raise UnusableReply.after(spent, f"The model's reply {error}. Try again, or another model.") from None


def json_in(reply: str) -> Any:
    """The JSON of a reply, which may stand in a code fence or between sentences."""
    if len(reply) > _MAX_REPLY_CHARACTERS:
        raise ValueError(f"is longer than {_MAX_REPLY_CHARACTERS:,} characters")
    if not (text := _THINKING.sub("", reply).strip()):
        raise ValueError("is empty")
    for candidate in (text, text[text.find("{") : text.rfind("}") + 1]):
        try:
            return clean_json(from_json(candidate))
        except ValueError:
            continue
    raise ValueError(f"is not JSON: {excerpt(text, 200)!r}")
