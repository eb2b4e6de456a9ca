"""The protocol's older flow, with a session and no run: fetch a question, then submit to it once.

Its questions are frozen too, in a hidden run that has the session's id.
"""

from pydantic import BaseModel

from assay_core.errors import BadRequest, Conflict
from assay_core.protocol import FileDescriptor, Receipt
from bench_server.catalog import Catalog
from bench_server.store.runs import RunStore
from bench_server.store.tables import TokenRow
from bench_server.submissions import ReadUpload, Submissions


class OpenedQuestion(BaseModel):
    id: str
    bank_id: str | None
    capability: list[str]
    domain: str
    intent: str
    prompt: str
    tags: list[str]
    data_files: list[FileDescriptor]


class SessionOnly:
    def __init__(self, store: RunStore, catalog: Catalog, submissions: Submissions) -> None:
        self._store = store
        self._catalog = catalog
        self._submissions = submissions

    async def open_question(self, session_id: str, question_id: str) -> OpenedQuestion:
        """Needs no token, so it can start a question's clock but never restart it."""
        entry = self._catalog.get(question_id)
        frozen = await self._store.open_in_session(session_id, entry.frozen, entry.owner)
        return OpenedQuestion(
            **entry.summary.model_dump(), prompt=frozen.question.human_prompt_seed, data_files=frozen.data_files
        )

    async def submit(self, token: TokenRow, session_id: str, question_id: str, read: ReadUpload) -> Receipt:
        if not await self._store.opened_in_session(token.token_id, session_id, question_id):
            self._catalog.get(question_id)
            raise BadRequest(f"Fetch the question first: GET /questions/{question_id}?session_id={session_id}")
        receipt = await self._submissions.submit(token, session_id, question_id, "session-only", read)
        if receipt.idempotent_replay:
            raise Conflict(f"Session {session_id} has a submission to {question_id} already.")
        return receipt.model_copy(update={"attempt_id": None, "job_id": None, "run_id": None})
