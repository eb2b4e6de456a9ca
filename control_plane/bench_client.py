"""A client of the benchmark protocol. It uses Assay's additions where the server has them.

It is on aiohttp because every attempt makes two requests, and httpx2 takes several times the CPU for each.
"""

import asyncio
import io
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, NoReturn, TypeVar
from urllib.parse import quote, urlencode

import aiohttp
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json
from yarl import URL

from assay_core.drafting import Check, CheckRequest, Proof, ProofRequest
from assay_core.errors import InvalidInput, Unavailable, UpstreamRefused
from assay_core.protocol import (
    BankReport,
    CatalogPage,
    CatalogQuery,
    Grade,
    Job,
    QuestionPreview,
    QuestionSummary,
    Receipt,
    Run,
    RunRequest,
    ServerInfo,
    SessionRequest,
    Task,
    TaskEntry,
)
from assay_core.regrading import Plan, PlanRequest, RegradeRequest
from assay_core.submission import MAX_META_BYTES, SubmissionMeta
from assay_core.validation import describe_errors, error_detail

T = TypeVar("T")

# Freezing reads every question of a bank, with its files.
_FREEZE_SECONDS = 600
_LONG_POLL_SECONDS = 20
# Most grades come at once, and then with the receipt.
_QUICK_GRADE_SECONDS = 1
_POLL_SECONDS = 0.5
# Starlette's default for a text part, which the original server keeps.
_ORIGINAL_META_BYTES = 2**20

_CATALOG: TypeAdapter[CatalogPage | list[QuestionSummary]] = TypeAdapter(CatalogPage | list[QuestionSummary])
_ENTRIES, _GRADES, _OBJECT = TypeAdapter(list[TaskEntry]), TypeAdapter(list[Grade]), TypeAdapter(dict[str, Any])
_INFO, _REPORT, _PREVIEW = TypeAdapter(ServerInfo), TypeAdapter(BankReport), TypeAdapter(QuestionPreview)
_RUN, _TASK, _RECEIPT, _JOB = TypeAdapter(Run), TypeAdapter(Task), TypeAdapter(Receipt), TypeAdapter(Job)
_NAMES, _CHECK, _PROOF = TypeAdapter(list[str]), TypeAdapter(Check), TypeAdapter(Proof)
_PLANS = TypeAdapter(list[Plan])


class TokenRefused(UpstreamRefused):
    pass


class Unknown(UpstreamRefused):
    status_code = 404


class Taken(UpstreamRefused):
    pass


class BenchClient:
    """Raises `Unavailable` when another try may work, and `UpstreamRefused` or `InvalidInput` when it will not."""

    def __init__(self, http: aiohttp.ClientSession, url: str, *, extensions: bool, token: str | None = None) -> None:
        self._http = http
        self.url = url
        self.extensions = extensions
        self._headers = {"X-API-Token": token} if token else {}

    @property
    def max_meta_bytes(self) -> int:
        return MAX_META_BYTES if self.extensions else _ORIGINAL_META_BYTES

    async def info(self) -> ServerInfo | None:
        """None if something else answers at this URL."""
        try:
            return await self._call(_INFO, "GET", "/", timeout=10)
        except UpstreamRefused:
            return None

    async def register(self) -> str:
        return str((await self._call(_OBJECT, "POST", "/token"))["token"])

    async def check_token(self) -> None:
        await self._send("GET", "/sessions", params={"limit": 1})

    async def catalog(self, query: CatalogQuery, *, with_facets: bool = True) -> CatalogPage:
        params = {key: value for key, value in query.model_dump().items() if value}
        page = await self._call(_CATALOG, "GET", "/questions", params={**params, "paged": with_facets})
        return CatalogPage(questions=page, offset=query.offset, limit=query.limit) if isinstance(page, list) else page

    async def preview(self, question_id: str) -> QuestionPreview:
        if self.extensions:
            return await self._call(_PREVIEW, "GET", _path("questions", question_id, "preview"))
        # The original shows a prompt only to a session. Nothing is ever submitted to this one.
        params = {"session_id": await self.open_session(SessionRequest(model_name="preview", baseline=True))}
        return await self._call(_PREVIEW, "GET", _path("questions", question_id), params=params)

    async def start_of_data(self, question_id: str, name: str, size: int) -> bytes:
        async with self._open("GET", _path("questions", question_id, "data", *name.split("/"))) as response:
            try:
                return await response.content.readexactly(size)
            except asyncio.IncompleteReadError as whole:
                return whole.partial

    async def open_session(self, request: SessionRequest) -> str:
        return str((await self._call(_OBJECT, "POST", "/sessions", json=request.model_dump()))["session_id"])

    async def create_run(self, session_id: str, request: RunRequest) -> Run:
        body = request.model_dump(mode="json", exclude_defaults=True)
        params = {"session_id": session_id}
        return await self._call(_RUN, "POST", "/runs", params=params, json=body, timeout=_FREEZE_SECONDS)

    async def tasks(self, run_id: str) -> list[TaskEntry]:
        return await self._call(_ENTRIES, "GET", _path("runs", run_id, "tasks"), timeout=_FREEZE_SECONDS)

    async def task(self, run_id: str, question_id: str) -> Task:
        return await self._call(_TASK, "GET", _path("runs", run_id, "tasks", question_id))

    async def download(self, task: Task, name: str, target: Path) -> None:
        question = ("runs", task.run_id, "tasks") if self.extensions else ("questions",)
        async with self._open("GET", _path(*question, task.question_id, "data", *name.split("/"))) as response:
            with target.open("wb") as file:
                async for chunk in response.content.iter_any():
                    file.write(chunk)

    async def solution(self, run_id: str, question_id: str) -> str:
        return (await self._send("GET", _path("runs", run_id, "tasks", question_id, "solution"))).decode(
            "utf-8-sig", "replace"
        )

    async def submit(
        self, run_id: str, question_id: str, key: str, meta: SubmissionMeta, files: Mapping[str, Path]
    ) -> Receipt:
        with ExitStack() as stack:
            form = aiohttp.FormData(quote_fields=False, default_to_multipart=True)
            form.add_field("meta", meta.model_dump_json())
            for name, path in files.items():
                # An open file costs several trips to a thread, which only a large one is worth.
                content = path.read_bytes() if path.stat().st_size < 2**16 else stack.enter_context(path.open("rb"))
                form.add_field("output", content, filename=name, content_type="application/octet-stream")
            return await self._call(
                _RECEIPT,
                "POST",
                _path("submit", question_id),
                params={"run_id": run_id, **({"wait": _QUICK_GRADE_SECONDS} if self.extensions else {})},
                headers={"Idempotency-Key": key},
                data=form,
                timeout=300,
            )

    async def poll_job(self, job_id: str) -> Job:
        """Waits a while for the job to end. An ended job carries its grade, if there is one."""
        path = _path("grading-jobs", job_id)
        if self.extensions:
            return await self._call(_JOB, "GET", path, params={"wait": _LONG_POLL_SECONDS})
        await asyncio.sleep(_POLL_SECONDS)
        job = await self._call(_JOB, "GET", path)
        if job.status == "completed":
            grades = await self._call(_GRADES, "GET", _path("results", job.question_id), params={"run_id": job.run_id})
            job.result = grades[-1]
        return job

    async def retry_job(self, job_id: str) -> None:
        await self._send("POST", _path("grading-jobs", job_id, "retry"))

    async def plan_regrades(self, request: PlanRequest) -> list[Plan]:
        return await self._call(_PLANS, "POST", "/regrade-plans", json=request.model_dump(mode="json"), timeout=3600)

    async def regrade(self, job_id: str, request: RegradeRequest) -> Job:
        path, body = _path("grading-jobs", job_id, "regrade"), request.model_dump(mode="json")
        return await self._call(_JOB, "POST", path, json=body, timeout=_FREEZE_SECONDS)

    async def check_bank(self, folder: Path) -> BankReport:
        return await self._call(_REPORT, "POST", "/bank-checks", json={"path": str(folder)}, timeout=3600)

    async def verifiers(self) -> list[str]:
        return await self._call(_NAMES, "GET", "/verifiers")

    async def check_draft(self, request: CheckRequest) -> Check:
        return await self._call(_CHECK, "POST", "/draft-checks", json=request.model_dump())

    async def prove_draft(self, request: ProofRequest, files: Mapping[str, bytes]) -> Proof:
        return await self._call(_PROOF, "POST", "/draft-proofs", data=_form("proof", request, files), timeout=3600)

    async def banks(self) -> list[dict[str, Any]]:
        try:
            return await self._call(TypeAdapter(list[dict[str, Any]]), "GET", "/question-banks")
        except Unknown:
            return []

    async def bank(self, bank_id: str) -> dict[str, Any] | None:
        try:
            return await self._call(_OBJECT, "GET", _path("question-banks", bank_id))
        except Unknown:
            return None

    async def create_bank(self, bank_id: str, name: str) -> None:
        await self._send("POST", "/question-banks", json={"bank_id": bank_id, "name": name})

    async def publish(self, bank_id: str, question: Any, files: Mapping[str, bytes], *, replace: bool) -> None:
        method, root = ("PUT", "banks") if self.extensions else ("POST", "question-banks")
        path, params = _path(root, bank_id, "questions"), {"replace": True} if replace else None
        await self._send(method, path, params=params, data=_form("question", question, files), timeout=300)

    async def publish_batch(self, bank_id: str, questions: list[dict[str, Any]]) -> None:
        body, path = io.BytesIO(to_json(questions)), _path("banks", bank_id, "question-batches")
        await self._send("POST", path, data=body, headers={"Content-Type": "application/json"}, timeout=_FREEZE_SECONDS)

    async def _call(self, reply: TypeAdapter[T], method: str, path: str, **options: Any) -> T:
        body = await self._send(method, path, **options)
        try:
            return reply.validate_json(body)
        except ValidationError as invalid:
            problem = describe_errors(invalid.errors()[:1])
            raise UpstreamRefused(f"The benchmark server's reply to {path} is not understood: {problem}.") from None

    async def _send(self, method: str, path: str, **options: Any) -> bytes:
        async with self._open(method, path, **options) as response:
            return await response.read()

    @asynccontextmanager
    async def _open(
        self, method: str, path: str, *, params: Mapping[str, Any] | None = None, timeout: float = 60, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        url = URL(self.url + path + (f"?{urlencode(params, doseq=True)}" if params else ""), encoded=True)
        options["headers"] = self._headers | options.get("headers", {})
        # An upload may take as long as it needs, so the limit is on silence.
        options["timeout"] = aiohttp.ClientTimeout(sock_connect=10, sock_read=timeout)
        try:
            # A token must not follow a redirect to another server.
            async with self._http.request(method, url, allow_redirects=False, **options) as response:
                if response.status >= 300:
                    self._refuse(response.status, error_detail(await response.text(errors="replace")))
                yield response
        except aiohttp.ClientError as error:
            raise Unavailable(
                f"Cannot reach the benchmark server at {self.url} ({getattr(error, 'os_error', error)}). "
                "Start it, or correct benchmark.server_url (MAT_BENCH_SERVER_URL)."
            ) from None

    def _refuse(self, status: int, detail: str) -> NoReturn:
        if status == 422:
            raise InvalidInput(detail)
        if status == 401:
            raise TokenRefused(
                f"The benchmark server at {self.url} does not accept our token. "
                "Get one from its operator, then run `assay config set benchmark.token=TOKEN`."
            )
        if status == 409:
            raise Taken(f"The benchmark server at {self.url} answered 409: {detail}")
        if status == 404:
            raise Unknown(f"The benchmark server at {self.url} answered 404: {detail}")
        kind = Unavailable if status >= 500 or status in {408, 429} else UpstreamRefused
        raise kind(f"The benchmark server at {self.url} answered {status}: {detail}")


def _form(name: str, value: Any, files: Mapping[str, bytes]) -> aiohttp.FormData:
    form = aiohttp.FormData(quote_fields=False, default_to_multipart=True)
    form.add_field(name, to_json(value).decode())
    for path, content in files.items():
        form.add_field("data_files", io.BytesIO(content), filename=path, content_type="application/octet-stream")
    return form


def _path(*parts: str) -> str:
    if {".", ".."} & set(parts):
        raise InvalidInput("A name cannot be `.` or `..`.")
    return "".join("/" + quote(part, safe="") for part in parts)
