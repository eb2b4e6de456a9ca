"""Regrades by sending the attempt's files again, to a server that has only the original's routes or lacks the job."""

import asyncio
import filecmp
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from assay_core.errors import AssayError, Conflict
from assay_core.protocol import CatalogQuery, CriterionResult, Job, Run, RunRequest, SessionRequest, TaskEntry
from assay_core.scoring import has_weights, rescored
from assay_core.workspace import input_paths
from control_plane.attempt.folder import AttemptFolder
from control_plane.bench_client import Unknown
from control_plane.campaigns.context import Context
from control_plane.campaigns.grading_phase import is_scored, read_outcome, send
from control_plane.regrading.grades import NewGrade, graders_own, history_of
from control_plane.regrading.models import Resubmission
from control_plane.store.regrades import RegradeStore
from control_plane.store.tables import AttemptRow


class Resubmitter:
    def __init__(self, context: Context, store: RegradeStore) -> None:
        self._context = context
        self._bench = context.bench
        self._store = store
        self._tasks: dict[str, TaskEntry] = {}
        # One for each repeat, since the original reports one grade for each question of a run.
        self._runs: dict[int, Run] = {}

    async def look_up(self, rows: Sequence[AttemptRow]) -> None:
        """Opens runs on the questions as they are now."""
        if not rows:
            return
        bench, campaign = self._bench, self._context.campaign
        selection = RunRequest(bank_paths=campaign.configuration.banks)
        if not selection.bank_paths:
            hosted = {question.id for question in (await bench.catalog(CatalogQuery(), with_facets=False)).questions}
            selection.question_ids = sorted(hosted & {row.question_id for row in rows})
            if not selection.question_ids:
                return
        # The original knows no baselines, so the name keeps these apart from the model's own results.
        session_id = await bench.open_session(
            SessionRequest(model_name=f"regrade of {campaign.model_name}", baseline=True)
        )
        self._runs = {repeat: await bench.create_run(session_id, selection) for repeat in {row.repeat for row in rows}}
        self._tasks = {task.question_id: task for task in await bench.tasks(self._runs[rows[0].repeat].run_id)}

    async def obstacle(self, row: AttemptRow) -> str | None:
        if row.question_id not in self._tasks:
            return "It is no longer in its bank, or cannot be loaded."
        if self._same_version(row):
            return None
        if row.question.turns or self._tasks[row.question_id].turns:
            return "It has changed, and the server no longer has the conversation's earlier turns to compare."
        task = await self._bench.task(self._runs[row.repeat].run_id, row.question_id)
        if not row.task_payload or task.prompt != row.task_payload.prompt:
            return "Its prompt has changed."
        inputs = input_paths([file.path for file in task.data_files])
        if {path.partition("/")[2] for path in inputs.values()} != set(row.task_payload.data_files):
            return "Its inputs have changed."
        with tempfile.TemporaryDirectory() as scratch:
            for number, (name, path) in enumerate(inputs.items()):
                await self._bench.download(task, name, fetched := Path(scratch, str(number)))
                if not await asyncio.to_thread(_same_file, fetched, self._folder(row).workspace / path):
                    return f"Its input {name} differs from the copy that the agent left."
        return None

    def is_current(self, row: AttemptRow, judges: list[str] | None) -> bool:
        results = row.grade.criteria_results.values() if row.grade else ()
        juries = [sorted(vote.judge for vote in result.votes) for result in results if result.votes]
        same_jury = not judges or all(jury == sorted(judges) for jury in juries)
        return row.score is not None and self._same_version(row) and same_jury

    def _same_version(self, row: AttemptRow) -> bool:
        return row.question.version is not None and row.question.version == self._tasks[row.question_id].version

    async def already_graded(self, row: AttemptRow) -> NewGrade | None:
        job = await self._earlier_job(row)
        with suppress(Conflict):
            return self.new_grade(row, job) if job and is_scored(job.result) else None
        return None

    async def _earlier_job(self, row: AttemptRow) -> Job | None:
        sent = history_of(row).resubmission
        if sent and sent.catalog_hash == self._runs[row.repeat].catalog_hash:
            with suppress(Unknown):
                return await self._bench.poll_job(sent.job_id)
        return None

    async def submit(self, row: AttemptRow) -> str:
        """The job's id. One that an unfinished regrade left is taken up again."""
        if (job := await self._earlier_job(row)) and (job.is_open or is_scored(job.result)):
            return job.job_id
        folder, run = self._folder(row), self._runs[row.repeat]
        if not (outcome := read_outcome(folder)):
            raise AssayError("Its outcome.json is missing or damaged.")
        try:
            receipt = await send(self._context, run.run_id, row.question_id, uuid4().hex, outcome, folder)
        except FileNotFoundError as error:
            raise AssayError(f"Its file {Path(error.filename).name} is no longer on disk.") from None
        sent = Resubmission(catalog_hash=run.catalog_hash, job_id=receipt.job_id)
        await self._store.note_resubmission(row.attempt_id, sent)
        return sent.job_id

    def new_grade(self, row: AttemptRow, job: Job) -> NewGrade:
        assert job.result
        grade, earlier = job.result, graders_own(row)
        before = earlier.criteria_results if earlier else {}
        same = [key for key, result in grade.criteria_results.items() if _alike(before.get(key), result)]
        # Another server may time the upload in place of the agent, and any upload meets a time budget.
        budgets = [one for one in grade.criteria_results.values() if one.verify == "duration_budget" and one.passed]
        budgets = budgets if self._context.campaign.benchmark_url else []
        if unknown := [
            one for one in budgets if one.criterion_id not in before or before[one.criterion_id].passed is None
        ]:
            raise Conflict(f"This server cannot check the time budget {unknown[0].criterion_id} after the run.")
        missed = [before[one.criterion_id].model_copy(update={"weight": one.weight}) for one in budgets]
        missed = [result for result in missed if not result.passed]
        if missed and not has_weights(grade):
            raise Conflict(f"This server cannot keep the verdict on the time budget {missed[0].criterion_id}.")
        same += [one.criterion_id for one in budgets]
        return NewGrade(rescored(grade, missed), self._tasks[row.question_id], same if has_weights(grade) else [], job)

    def _folder(self, row: AttemptRow) -> AttemptFolder:
        return AttemptFolder(self._context.home.attempt_folder(row.campaign_id, row.position))


def _same_file(fetched: Path, left: Path) -> bool:
    return left.is_file() and not left.is_symlink() and filecmp.cmp(fetched, left, shallow=False)


def _alike(old: CriterionResult | None, new: CriterionResult) -> bool:
    """Only a bank's owner is shown a criterion. Anyone else has to go by its verdict."""
    shown = {"verify", "criterion", "expected"} if new.criterion else {"verify", "passed"}
    return old is not None and old.model_dump(include=shown) == new.model_dump(include=shown)
