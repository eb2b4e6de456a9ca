"""Generates a draft from a session, an attempt or an uploaded ADK session, and refines one."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field

from assay_core.bounded_yaml import YamlError
from assay_core.drafting import Check, CheckRequest
from assay_core.errors import Conflict, InvalidInput
from assay_core.models.endpoint import ModelEndpoint
from assay_core.question import Question
from assay_core.submission import SubmissionMeta, Usage
from assay_core.workspace import input_paths
from control_plane.accounts import User
from control_plane.authoring import question_text
from control_plane.authoring.adk_session import read_adk_session
from control_plane.authoring.completions import Completions, ModelRequest, PaidFor, UnusableReply
from control_plane.authoring.drafts import Drafts, NewDraft, require_open
from control_plane.authoring.evidence import evidence_of
from control_plane.authoring.files import safe_path
from control_plane.authoring.generated import carried_over, question_in, with_inputs
from control_plane.authoring.generators import GENERATORS
from control_plane.authoring.models import Generation, Source, Spent
from control_plane.authoring.sources import Recording
from control_plane.authoring.templates import DEFAULT, Templates
from control_plane.authoring.views import DraftView
from control_plane.campaigns.models import Label
from control_plane.campaigns.service import Campaigns
from control_plane.model_choice import endpoint_of, require_key
from control_plane.sessions import Sessions
from control_plane.settings import Settings
from control_plane.store.sharing import require_owner

_MAX_INSTRUCTION = 2000
_ENDED = {"completed", "failed", "timed_out", "cancelled"}


class GenerateRequest(ModelRequest):
    template_id: Label | None = None
    generator_id: Label | None = None


class RefineRequest(GenerateRequest):
    instruction: Annotated[str | None, Field(description=f"At most {_MAX_INSTRUCTION} characters.")] = None


class NothingExtracted(BaseModel):
    status: Literal["no_qa_extracted"] = "no_qa_extracted"
    session_id: str | None
    generator_id: str
    reason: str
    usage: Usage = Field(default_factory=Usage)
    cost_usd: float | None = 0


class _Declined(UnusableReply):
    reason: str


class Generating:
    def __init__(
        self,
        settings: Callable[[], Settings],
        environment: Mapping[str, str],
        completions: Completions,
        drafts: Drafts,
        templates: Templates,
        sessions: Sessions,
        campaigns: Campaigns,
    ) -> None:
        self._settings = settings
        self._environment = environment
        self._completions = completions
        self._drafts = drafts
        self._templates = templates
        self._sessions = sessions
        self._campaigns = campaigns

    @property
    def default_generator(self) -> str:
        return self._settings().session_question_generator.plugin

    async def session(self, user: User, session_id: str) -> Recording:
        await self._sessions.require_own(user, session_id)
        if (session := await self._sessions.get(user, session_id)).status == "running":
            raise Conflict("The agent is still at work. Wait for it, or stop it.")
        source = Source(kind="session", note=session.title or "", link=f"/sessions/{session_id}", session_id=session_id)
        return await asyncio.to_thread(
            Recording.of, source, user.user_id, await self._sessions.record(user, session_id)
        )

    async def attempt(self, user: User, campaign_id: str, attempt_id: str) -> Recording:
        attempt = await self._campaigns.attempt(user, campaign_id, attempt_id)
        require_owner(await self._campaigns.get(user, campaign_id), user.user_id)
        if attempt.status not in _ENDED:
            raise Conflict("The attempt has not finished. Wait for it.")
        link = f"/campaigns/{attempt.campaign_id}/attempts/{attempt.position + 1}"
        source = Source(kind="attempt", note=attempt.question_id, link=link, session_id=attempt.runtime_session_id)
        given = input_paths(attempt.task_payload.data_files if attempt.task_payload else []).values()
        record = await self._campaigns.record(user, campaign_id, attempt_id)
        return await asyncio.to_thread(Recording.of, source, user.user_id, record, given)

    async def upload(self, user: User, saved: bytes, inputs: dict[str, bytes], outputs: dict[str, bytes]) -> Recording:
        session = await asyncio.to_thread(read_adk_session, saved)
        name = session.session_id and session.session_id[:200]
        source = Source(kind="upload", note=f"ADK session {name or ''}".strip(), session_id=name)
        inputs, outputs = ({safe_path(path): data for path, data in files.items()} for files in (inputs, outputs))
        artifacts = list(dict.fromkeys([*outputs, *session.artifacts]))
        return Recording(source, user.user_id, session.events, inputs, outputs, artifacts)

    def evidence(self, recording: Recording) -> dict[str, Any]:
        """Also takes out the inputs that hold a secret, since a published question's files are public."""
        scrubber = self._completions.scrubber()
        for path in [path for path, content in recording.inputs.items() if scrubber.holds_secret(path, content)]:
            del recording.inputs[path]
            recording.left_out[path] = "it seems to hold a secret"
        return evidence_of(recording, scrubber)

    async def generate(
        self, user: User, recording: Recording, request: GenerateRequest
    ) -> DraftView | NothingExtracted:
        made = await self._choose(user, request, None)
        about: dict[str, Any] = {"session_id": recording.source.session_id, "generator_id": made.generator_id}
        if not any(event.kind in ("message", "tool_call") for event in recording.events):
            return NothingExtracted(**about, reason="There is no activity: the agent has not replied or used a tool.")
        evidence = await asyncio.to_thread(self.evidence, recording)
        allowed = made.template.question_keys

        def finish(question: dict[str, Any]) -> dict[str, Any]:
            required = {name for name, field in Question.model_fields.items() if field.is_required()}
            kept = {name: part for name, part in question.items() if not allowed or name in (*allowed, *required)}
            return with_inputs(kept, recording.inputs)

        def check(question: dict[str, Any]) -> Awaitable[Check]:
            text = question_text.to_yaml(question)
            return self._drafts.examiner.check(CheckRequest(question_yaml=text, files=list(recording.inputs)))

        invocation = {"operation": "generate", "iteration": 0, "evidence": evidence}
        try:
            question, spent = await self._write(user, self._model(user, request, made), made, invocation, finish, check)
        except _Declined as declined:
            return NothingExtracted(**about, reason=declined.reason, **dict(declined.spent))
        if (await check(question)).taken_by:
            question["id"] = f"{str(question['id']).strip()[:90]}_{uuid4().hex[:6]}"
        work, work_files = await asyncio.to_thread(self._work, recording)
        notes = [f"{path} is not attached: {why}." for path, why in list(recording.left_out.items())[:20]]
        recording.source.note = "\n".join([self._completions.scrubber().text(recording.source.note), *notes])
        new = NewDraft(
            question,
            recording.inputs,
            recording.source,
            model_written=True,
            spent=spent,
            work=work,
            work_files=work_files,
            evidence=evidence,
            generation=made,
        )
        return await self._drafts.create(user, new)

    def _work(self, recording: Recording) -> tuple[SubmissionMeta, dict[str, bytes]]:
        """A proof shows all of it to the judges."""
        scrubber, work = self._completions.scrubber(), recording.submission()
        work.answer = scrubber.text(work.answer)
        for call in work.tool_calls:
            call.args, call.observation_excerpt = scrubber.value(call.args), scrubber.text(call.observation_excerpt)
        return work, {path: scrubber.file(content) for path, content in recording.outputs.items()}

    async def refine(self, user: User, draft_id: str, request: RefineRequest) -> DraftView:
        require_open(row := await self._drafts.own(user, draft_id))
        if len(request.instruction or "") > _MAX_INSTRUCTION:
            raise Conflict(f"An instruction takes at most {_MAX_INSTRUCTION:,} characters.")
        made, current = await self._choose(user, request, row.generation), question_text.parse(row.question_yaml)
        invocation = {
            "operation": "refine",
            "iteration": row.refinement_count + 1,
            "evidence": row.evidence or {"source": row.source.note, "inputs": list(row.files)},
            "current_question": current,
            "validation_errors": [fault.message for fault in row.faults],
            "user_instruction": request.instruction,
        }
        try:
            question, spent = await self._write(
                user,
                self._model(user, request, made),
                made,
                invocation,
                lambda question: carried_over(question, current),
                lambda question: self._drafts.examiner.check_draft(row, question_text.to_yaml(question), question),
            )
        except PaidFor as failure:
            await self._drafts.charge(draft_id, failure.spent)
            if isinstance(failure, UnusableReply):
                raise Conflict(f"The draft is unchanged. {failure}") from None
            raise
        await self._drafts.charge(draft_id, spent)
        return await self._drafts.refined(user, row, question, request.instruction, made)

    async def _write(
        self,
        user: User,
        model: ModelEndpoint,
        made: Generation,
        invocation: dict[str, Any],
        finish: Callable[[dict[str, Any]], dict[str, Any]],
        check: Callable[[dict[str, Any]], Awaitable[Check]],
    ) -> tuple[dict[str, Any], Spent]:
        question, spent = await self._ask(user, model, made, invocation, finish)
        for _ in range(GENERATORS[made.generator_id].rounds - 1):
            if not (errors := [fault.message for fault in (await check(question)).faults if fault.line]):
                break
            again = invocation | {"operation": "refine", "current_question": question, "validation_errors": errors}
            try:
                question, more = await self._ask(user, model, made, again, finish)
            except PaidFor as failure:
                more = failure.spent
            spent += more
        return question, spent

    async def _ask(
        self,
        user: User,
        model: ModelEndpoint,
        made: Generation,
        invocation: dict[str, Any],
        finish: Callable[[dict[str, Any]], dict[str, Any]],
    ) -> tuple[dict[str, Any], Spent]:
        generator = GENERATORS[made.generator_id]
        # A person may have pasted a key into the draft or the instruction.
        invocation = await asyncio.to_thread(self._completions.scrubber().value, invocation)
        job = generator.job(made.template, {"schema_version": "matcreator.session-question-invocation.v1"} | invocation)
        reply = await self._completions.run(user, model, generator.agent, job)
        if isinstance(reply.value, dict) and isinstance(reason := reply.value.get("declined"), str):
            declined = _Declined.after(reply.spent, f"The generator declined: {reason[:1000]}")
            declined.reason = reason[:1000]
            raise declined
        try:
            question = finish(question_in(reply.value))
            question_text.parse(question_text.to_yaml(question_text.marked(question)))
        except ValueError as error:
            why = f"cannot be a draft: {error}" if isinstance(error, YamlError) else error
            raise UnusableReply.after(reply.spent, f"The model's reply {why}. Try again, or another model.") from None
        return question, reply.spent

    async def _choose(self, user: User, request: GenerateRequest, before: Generation | None) -> Generation:
        generator_id = request.generator_id or (before.generator_id if before else self.default_generator)
        if generator_id not in GENERATORS:
            raise InvalidInput(f"There is no generator {generator_id!r}. Choose {' or '.join(GENERATORS)}.")
        if before and not request.template_id:
            template_id, template = before.template_id, before.template
        else:
            template = await self._templates.load(user, template_id := request.template_id or DEFAULT)
        name = request.model_name or (before.model_name if before else None)
        return Generation(generator_id=generator_id, model_name=name, template_id=template_id, template=template)

    def _model(self, user: User, request: GenerateRequest, made: Generation) -> ModelEndpoint:
        settings = self._settings()
        own = settings.session_question_generator
        name = own.model or settings.llm.model
        if made.generator_id == "mkb_projection" and name and not (made.model_name or request.base_url):
            if own.api_key:
                return require_key(ModelEndpoint(model=name, base_url=settings.generator_url, api_key=own.api_key))
            if own.base_url:
                return endpoint_of(name, None, own.base_url, settings, self._environment)
            if own.model:
                # An admin chose it, so it need not be among the offered ones.
                return self._completions.endpoint(User(user.user_id, admin=True), ModelRequest(model_name=name))
        return self._completions.endpoint(user, request.model_copy(update={"model_name": made.model_name}))


def blank_form(recording: Recording, evidence: Mapping[str, Any]) -> dict[str, Any]:
    """For clients of the older route, which calls no model and saves nothing."""
    steps = [step for step in evidence["steps"] if step["status"] == "success"]
    return {
        "status": "draft",
        "source": evidence["source"],
        "question": {
            "title": recording.source.note,
            "prompt": "",
            "expected_deliverables": [],
            "rubrics": [],
            "tags": [],
        },
        "evidence": {"successful_steps": steps[-8:], "artifacts": evidence["artifacts"]},
        "publication": {
            "status": "local_preview",
            "message": "This form is not saved. Generate a draft to publish one.",
        },
    }
