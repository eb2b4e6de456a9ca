"""Has a benchmark server check and prove drafts, since only it has the verifiers."""

from collections.abc import Mapping
from typing import Any

from assay_core.bounded_yaml import line_of
from assay_core.drafting import QUESTION_FILES, SUBMITTED_FILES, Check, CheckRequest, Fault, Proof, ProofRequest
from assay_core.errors import AssayError
from assay_core.submission import SubmissionMeta
from control_plane.authoring.models import Spent
from control_plane.bench_client import BenchClient
from control_plane.bench_link import BenchLink
from control_plane.campaigns.launcher import Launcher
from control_plane.store.tables import DraftRow


def verifiers_used(question: Mapping[str, Any]) -> dict[int, str]:
    """By the criterion's index, in a question that may not fit the schema."""
    criteria = question.get("scoring_checklist")
    listed = enumerate(criteria if isinstance(criteria, list) else [])
    return {index: str(one["verify"]).strip() for index, one in listed if isinstance(one, dict) and "verify" in one}


class Examiner:
    def __init__(self, link: BenchLink, launcher: Launcher) -> None:
        self._link = link
        self._launcher = launcher

    async def verifiers(self) -> list[str]:
        return await (await self._bench()).verifiers()

    async def check(self, request: CheckRequest) -> Check:
        """An absent server is a fault of the draft for now, so that text that was paid for or typed is still kept."""
        try:
            return await (await self._bench()).check_draft(request)
        except AssayError as error:
            return Check(faults=[Fault(message=f"The draft could not be checked, so save it again later. {error}")])

    async def check_draft(self, row: DraftRow, text: str, question: Mapping[str, Any]) -> Check:
        """Also holds it to its template, and to an id that it may be published under."""
        check = await self.check(CheckRequest(question_yaml=text, files=list(row.files)))

        def fault(why: str, *place: str | int) -> None:
            path = ".".join(map(str, place))
            check.faults.append(Fault(line=line_of(text.encode(), place), message=f"{path}: {why}"))

        if row.generation:
            template = row.generation.template
            for index, name in list(verifiers_used(question).items())[:200]:
                if name not in template.executable_verify_types:
                    fault(f"the template {template.name} does not allow {name!r}", "scoring_checklist", index, "verify")
        if row.revises and str(question.get("id")).strip() != row.question_id:
            fault(f"a new version keeps the id {row.question_id}", "id")
        elif check.taken_by and not row.revises:
            fault(f"the bank {check.taken_by} has a question with this id. Choose another", "id")
        check.faults.sort(key=lambda one: one.line or 0)
        return check

    async def prove(
        self,
        question: dict[str, Any],
        files: Mapping[str, bytes],
        source: SubmissionMeta | None,
        submitted: Mapping[str, bytes],
    ) -> tuple[Proof, Spent]:
        """The proof, and what its judges cost."""
        bench = await self._bench()
        if "llm_binary_judge" in verifiers_used(question).values() and bench.url != self._link.configured_url:
            await self._launcher.seat_jury()
            # Seating another jury restarts the local server.
            bench = await self._bench()
        parts = {QUESTION_FILES + path: content for path, content in files.items()}
        parts |= {SUBMITTED_FILES + path: content for path, content in submitted.items()}
        proof = await bench.prove_draft(ProofRequest(question=question, source=source), parts)
        meter, spent = self._launcher.meter(None), Spent()
        for trial in proof.trials:
            spent += Spent(cost_usd=meter.bill(trial.grade).judge_cost_usd)
            spent = sum((Spent(usage=usage) for usage in trial.grade.judge_usage.values()), spent)
        return proof, spent

    async def _bench(self) -> BenchClient:
        """The original mat-bench has no routes for drafts, so the local server stands in for it."""
        bench = await self._link.connect(self._link.configured_url)
        return bench if bench.extensions else await self._link.connect(None)
