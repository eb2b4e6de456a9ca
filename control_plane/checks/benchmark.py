"""Whether the benchmark server answers, takes our token and grades."""

import asyncio
import tempfile
from pathlib import Path
from uuid import uuid4

import yaml

from assay_core.protocol import CatalogQuery, RunRequest, SessionRequest
from assay_core.submission import SubmissionMeta
from control_plane.bench_client import BenchClient
from control_plane.bench_link import BenchLink
from control_plane.checks.report import Failed, Report

_GRADING_SECONDS = 60
_QUESTION = {
    "id": "wiring_check",
    "task_type": "simulation",
    "capabilities": ["tool_utilization"],
    "domain": "agnostic",
    "intent": "Checks the wiring",
    "human_prompt_seed": "What is six times seven?",
    "reference_answers": [{"key": "value", "value": 42, "tolerance": 0}],
    "scoring_checklist": [{"id": "value", "criterion": "Says 42", "verify": "numerical_range", "weight": 1}],
}


async def check_benchmark(link: BenchLink) -> Report:
    report, url = Report(), link.configured_url
    with report.checking("benchmark URL") as check:
        bench = await link.connect(url, signed_in=False)
        catalog = await bench.catalog(CatalogQuery(limit=1))
        if not catalog.questions:
            raise Failed(f"{bench.url} has no questions. Start it with --question-bank-dir DIR.")
        check.detail = (url or "the local server") + (f", {catalog.total:,} questions" if catalog.total else "")
    if report.ok:
        with report.checking("benchmark token") as check:
            await (bench := await link.connect(url)).check_token()
            check.detail = "accepted"
    if report.ok:
        with report.checking("grading") as check, tempfile.TemporaryDirectory(prefix="assay-") as bank:
            if url:
                await _round_trip(bench, RunRequest(question_ids=[catalog.questions[0].id]), "", 0)
            else:
                Path(bank, "question").mkdir()
                Path(bank, "question", "question.yaml").write_text(yaml.safe_dump(_QUESTION))
                await _round_trip(bench, RunRequest(bank_paths=[Path(bank)]), "42", 1)
            check.detail = "an empty submission scored 0" if url else "a right answer scored 1"
    return report


async def _round_trip(bench: BenchClient, selection: RunRequest, answer: str, score: float) -> None:
    session_id = await bench.open_session(SessionRequest(model_name="wiring check", baseline=True))
    run = await bench.create_run(session_id, selection)
    task = await bench.task(run.run_id, run.question_ids[0])
    # No server asks a judge about an attempt that timed out, so this pays for no model call.
    meta = SubmissionMeta(answer=answer, run_status="" if answer else "timeout")
    receipt = await bench.submit(run.run_id, task.question_id, uuid4().hex, meta, {})
    try:
        async with asyncio.timeout(_GRADING_SECONDS):
            while (job := await bench.poll_job(receipt.job_id or "")).is_open:
                pass
    except TimeoutError:
        raise Failed(f"No grade came in {_GRADING_SECONDS} s. Look at the benchmark server's log and load.") from None
    if not job.result or job.result.overall_weighted_score != score:
        raise Failed(f"The test submission was not graded {score:g}. {job.error} Look at the benchmark server's log.")
