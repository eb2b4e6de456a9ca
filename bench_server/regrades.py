"""Grades a stored submission under its question as it is now. No vote is paid for twice."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from assay_core.errors import Conflict, NotFound
from assay_core.protocol import CriterionResult, Grade, JobStatus, Vote
from assay_core.question import Criterion
from assay_core.regrading import JudgeCall, Plan, PlanRequest, RegradeRequest
from assay_core.scoring import rescored
from assay_core.submission import Usage
from bench_server import changes
from bench_server.blobs import Blobs
from bench_server.catalog import Catalog, Entry
from bench_server.frozen import JUDGE, FrozenQuestion
from bench_server.grading import score
from bench_server.grading.grader import Grader
from bench_server.grading.jury.evidence import FULL
from bench_server.grading.queue import GradingQueue
from bench_server.grading.verifiers.base import Verdict
from bench_server.results import visible_grade
from bench_server.runs import Runs, task_entry
from bench_server.store.regrades import Grading, RegradeStore

_PLANS_AT_ONCE = 16
# For a judge's call with no earlier one to go by.
_CHARACTERS_A_TOKEN, _INSTRUCTION_TOKENS, _REPLY_TOKENS = 4, 500, 300


class Regrades:
    def __init__(
        self, store: RegradeStore, runs: Runs, blobs: Blobs, grader: Grader, queue: GradingQueue, judges: list[str]
    ) -> None:
        self._store = store
        self._runs = runs
        self._blobs = blobs
        self._grader = grader
        self._queue = queue
        self._judges = sorted(judges)
        # The folders that were read last, so that they are not read again for each job of a plan.
        self._read: tuple[tuple[str, list[Path]], Catalog] | None = None

    async def plan(self, token_id: str, request: PlanRequest) -> list[Plan]:
        """Stores nothing and calls no judge. A job that the caller does not have is left out."""
        catalog = await self._catalog(token_id, request.bank_paths, fresh=True)
        turns = asyncio.Semaphore(_PLANS_AT_ONCE)

        async def in_turn(job_id: str) -> Plan | None:
            async with turns:
                # Jobs whose grades are current await nothing, and thousands in a row would hold up other requests.
                await asyncio.sleep(0)
                gradings = await self._store.gradings(token_id, job_id)
                return await self._plan(token_id, gradings, catalog, verify=request.verify) if gradings else None

        return [plan for plan in await asyncio.gather(*map(in_turn, request.job_ids)) if plan]

    async def start(self, token_id: str, job_id: str, request: RegradeRequest) -> str:
        """The new job's id. One submission has one job for each version and jury, however often it is asked for."""
        if not (gradings := await self._store.gradings(token_id, job_id)):
            raise NotFound(f"There is no grading job {job_id!r}.")
        catalog = await self._catalog(token_id, request.bank_paths, fresh=False)
        entry = catalog.get(gradings[0].row.question_id)
        if entry.frozen.version != request.version:
            raise Conflict(f"Question {entry.summary.id} changed while it was being regraded.")
        if obstacle := changes.obstacle(gradings[0].task.frozen, entry.frozen):
            raise Conflict(f"Question {entry.summary.id} needs a new run. {obstacle}")
        first = min(gradings, key=lambda grading: len(grading.row.job_id))
        mark = hashlib.sha256(repr([request.version, self._judges]).encode()).hexdigest()[:16]
        new_id, known = f"{first.row.job_id}.{mark}", self._known(gradings, entry.frozen)

        async def add() -> None:
            if await self._store.add(first, mark, entry.frozen, entry.owner, known):
                self._queue.add(new_id)

        # Shielded, so that a stored job is queued even if its request is dropped just then.
        await asyncio.shield(add())
        return new_id

    async def _catalog(self, token_id: str, folders: list[Path], *, fresh: bool) -> Catalog:
        if fresh or not self._read or self._read[0] != (token_id, folders):
            self._read = (token_id, folders), await self._runs.catalog(token_id, folders)
        return self._read[1]

    async def _plan(self, token_id: str, gradings: Sequence[Grading], catalog: Catalog, *, verify: bool) -> Plan:
        row, task = gradings[0].row, gradings[0].task
        if not (entry := catalog.entries.get(row.question_id)):
            return Plan(job_id=row.job_id, obstacle="It is no longer in its bank, or cannot be loaded.")
        if obstacle := changes.obstacle(task.frozen, entry.frozen):
            return Plan(job_id=row.job_id, obstacle=obstacle)
        if row.grade and row.status == JobStatus.COMPLETED and entry.frozen.version == task.row.version:
            results = row.grade.criteria_results.values()
            if all(self._by_this_jury(result.votes) for result in results if result.votes):
                return Plan(job_id=row.job_id)
        grade, calls = await self._without_judges(gradings, entry, verify=verify)
        return Plan(
            job_id=row.job_id,
            task=task_entry(entry.frozen, task.row.position, by_owner=entry.owner == token_id),
            same_criteria=changes.same_criteria(task.frozen, entry.frozen),
            grade=visible_grade(grade, entry.owner == token_id),
            judge_calls=calls,
        )

    async def _without_judges(
        self, gradings: Sequence[Grading], entry: Entry, *, verify: bool
    ) -> tuple[Grade, list[JudgeCall]]:
        row, frozen = gradings[0].row, entry.frozen
        known = self._known(gradings, frozen)
        calls, waiting = [], []
        if self._grader.calls_judges(frozen, row.meta, row.files, known):
            for criterion in frozen.question.scoring_checklist:
                result = known.criteria_results[criterion.id]
                missing = Counter(self._judges) - Counter(vote.judge for vote in result.votes)
                if criterion.verify == JUDGE and result.passed is None and missing:
                    waiting.append(result)
                    usage = self._likely_usage(gradings, frozen)
                    calls += [JudgeCall(judge=judge, usage=usage) for judge in missing.elements()]
        if not verify:
            return known, calls
        # The grader passes over whatever has a verdict.
        stand_ins = rescored(known, [result.model_copy(update={"passed": False}) for result in waiting])
        grade = await self._grader.grade(
            frozen, row.meta, row.files, row.duration_ms, gradings[0].task.run.model_name, earlier=stand_ins
        )
        return rescored(grade, waiting), calls

    def _known(self, gradings: Sequence[Grading], frozen: FrozenQuestion) -> Grade:
        """A grade that holds only what judges have already said. Every other criterion is checked again."""
        usable = [(one.row.grade, changes.same_criteria(one.task.frozen, frozen)) for one in gradings if one.row.grade]
        results = [
            self._standing(
                criterion, [grade.criteria_results[criterion.id] for grade, same in usable if criterion.id in same]
            )
            for criterion in frozen.question.scoring_checklist
        ]
        return score.grade(frozen.question, gradings[0].row.meta, results)

    def _standing(self, criterion: Criterion, earlier: Sequence[CriterionResult]) -> CriterionResult:
        for result in earlier:
            if result.votes and result.passed is not None and self._by_this_jury(result.votes):
                weighed = {"weight": criterion.weight, "capability": criterion.capability}
                return result.model_copy(update={**weighed, "votes": _reused(result.votes)})
        blank = score.result(criterion, Verdict(None, "Not graded yet."))
        for result in earlier:
            # A model may sit twice, so each judge's votes come from one grading.
            seated = {vote.judge for vote in blank.votes}
            given = [vote for vote in result.votes if vote.passed is not None and vote.judge not in seated]
            if given := [vote for vote in given if vote.judge in self._judges]:
                blank.votes, blank.flags = [*blank.votes, *_reused(given)], [*blank.flags, *result.flags]
        return blank

    def _by_this_jury(self, votes: Sequence[Vote]) -> bool:
        # With no jury, what was paid for stands.
        return not self._judges or sorted(vote.judge for vote in votes) == self._judges

    def _likely_usage(self, gradings: Sequence[Grading], frozen: FrozenQuestion) -> Usage:
        results = [result for one in gradings if one.row.grade for result in one.row.grade.criteria_results.values()]
        if seen := [vote.usage for result in results for vote in result.votes if vote.usage.total_tokens]:
            return Usage(
                prompt_tokens=sum(usage.prompt_tokens for usage in seen) // len(seen),
                completion_tokens=sum(usage.completion_tokens for usage in seen) // len(seen),
            )
        row = gradings[0].row
        shown = sum(min(FULL.text, len(text)) for text in (frozen.question.human_prompt_seed, row.meta.answer))
        shown += min(FULL.files, sum(self._blobs.path(blob).stat().st_size for blob in row.files.values()))
        shown += min(FULL.tool_calls, sum(len(call.model_dump_json()) for call in row.meta.tool_calls))
        return Usage(prompt_tokens=_INSTRUCTION_TOKENS + shown // _CHARACTERS_A_TOKEN, completion_tokens=_REPLY_TOKENS)


def _reused(votes: Sequence[Vote]) -> list[Vote]:
    return [
        vote.model_copy(update={"reused": True})
        if vote.passed is not None
        else vote.model_copy(update={"usage": Usage()})
        for vote in votes
    ]
