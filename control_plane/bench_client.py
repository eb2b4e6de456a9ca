"""A client of the benchmark protocol. It uses Assay's additions where the server has them."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import TypeAdapter, ValidationError

from assay_core.errors import InvalidInput, Unavailable, UpstreamRefused
from assay_core.protocol import (
    CatalogPage,
    CatalogQuery,
    Grade,
    Job,
    QuestionSummary,
    Receipt,
    Run,
    RunRequest,
    SessionRequest,
    Task,
    TaskEntry,
)
from assay_core.submission import MAX_META_BYTES, SubmissionMeta
from assay_core.validation import describe_errors, error_detail

T = TypeVar("T")

# Freezing reads every question of a bank, with its files.
_FREEZE_SECONDS = 600
_LONG_POLL_SECONDS = 20
_POLL_SECONDS = 0.5
# Starlette's default for a text part, which the original server keeps.
_ORIGINAL_META_BYTES = 2**20

_CATALOG: TypeAdapter[CatalogPage | list[QuestionSummary]] = TypeAdapter(CatalogPage | list[QuestionSummary])
_ENTRIES, _GRADES, _OBJECT = TypeAdapter(list[TaskEntry]), TypeAdapter(list[Grade]), TypeAdapter(dict[str, Any])
_RUN, _TASK, _RECEIPT, _JOB = TypeAdapter(Run), TypeAdapter(Task), TypeAdapter(Receipt), TypeAdapter(Job)


class TokenRefused(UpstreamRefused):
    pass


class BenchClient:
    """Raises `Unavailable` when another try may work, and `UpstreamRefused` or `InvalidInput` when it will not."""

    def __init__(self, http: httpx2.AsyncClient, url: str, *, extensions: bool, token: str | None = None) -> None:
        self._http = http
        self.url = url
        self.extensions = extensions
        self._headers = {"X-API-Token": token} if token else {}

    @property
    def max_meta_bytes(self) -> int:
        return MAX_META_BYTES if self.extensions else _ORIGINAL_META_BYTES

    async def register(self) -> str:
        return str((await self._call(_OBJECT, "POST", "/token"))["token"])

    async def check_token(self) -> None:
        await self._send("GET", "/sessions", params={"limit": 1})

    async def catalog(self, query: CatalogQuery) -> CatalogPage:
        params = {key: value for key, value in query.model_dump().items() if value}
        page = await self._call(_CATALOG, "GET", "/questions", params={**params, "paged": True})
        return CatalogPage(questions=page, offset=query.offset, limit=query.limit) if isinstance(page, list) else page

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
        url = self.url + _path(*question, task.question_id, "data", *name.split("/"))
        with self._reaching():
            async with self._http.stream("GET", url, headers=self._headers) as response:
                await self._raise_for_status(response)
                with target.open("wb") as file:
                    async for chunk in response.aiter_bytes():
                        file.write(chunk)

    async def solution(self, run_id: str, question_id: str) -> str:
        return (await self._send("GET", _path("runs", run_id, "tasks", question_id, "solution"))).text

    async def submit(
        self, run_id: str, question_id: str, key: str, meta: SubmissionMeta, files: Mapping[str, Path]
    ) -> Receipt:
        with ExitStack() as stack:
            parts: list[Any] = [("meta", (None, meta.model_dump_json()))]
            for name, path in files.items():
                parts.append(("output", (name, stack.enter_context(path.open("rb")), "application/octet-stream")))
            return await self._call(
                _RECEIPT,
                "POST",
                _path("submit", question_id),
                params={"run_id": run_id},
                headers={"Idempotency-Key": key},
                files=parts,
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

    async def _call(self, reply: TypeAdapter[T], method: str, path: str, **options: Any) -> T:
        response = await self._send(method, path, **options)
        try:
            return reply.validate_json(response.content)
        except ValidationError as invalid:
            problem = describe_errors(invalid.errors()[:1])
            raise UpstreamRefused(f"The benchmark server's reply to {path} is not understood: {problem}.") from None

    async def _send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        headers = self._headers | options.pop("headers", {})
        with self._reaching():
            response = await self._http.request(method, self.url + path, headers=headers, **options)
        await self._raise_for_status(response)
        return response

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx2.RequestError as error:
            raise unreachable(self.url, error) from None

    async def _raise_for_status(self, response: httpx2.Response) -> None:
        if response.is_success:
            return
        await response.aread()
        detail, status = error_detail(response.text), response.status_code
        if status == 422:
            raise InvalidInput(detail)
        if status == 401:
            raise TokenRefused(
                f"The benchmark server at {self.url} does not accept our token. "
                "Get one from its operator, then run `assay config set benchmark.token=TOKEN`."
            )
        kind = Unavailable if status >= 500 or status in {408, 429} else UpstreamRefused
        raise kind(f"The benchmark server at {self.url} answered {status}: {detail}")


def unreachable(url: str, error: httpx2.RequestError) -> Unavailable:
    return Unavailable(
        f"Cannot reach the benchmark server at {url} ({str(error) or type(error).__name__}). "
        "Start it, or correct benchmark.server_url (MAT_BENCH_SERVER_URL)."
    )


def _path(*parts: str) -> str:
    return "".join("/" + quote(part, safe="") for part in parts)
