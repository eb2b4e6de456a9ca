"""Everything that is wrong with a bank: what its benchmark server finds, and solutions that fail their rubric."""

from collections.abc import Iterator
from pathlib import Path

from assay_core.protocol import BankReport, Finding
from control_plane.accounts import OWNER
from control_plane.campaigns.models import CampaignRequest
from control_plane.campaigns.states import Cause
from control_plane.campaigns.views import AttemptView
from control_plane.services import Services

_NOT_RUN = {"llm_binary_judge", "checkcif_no_a_alerts"}


async def check_bank(services: Services, folder: Path) -> BankReport:
    report = await (await services.link.connect(None)).check_bank(folder)
    files = {question.question_id: question.file for question in report.questions if question.solved}
    if files:
        request = CampaignRequest(
            agent="reference",
            banks=[folder],
            question_ids=list(files),
            max_parallelism=services.scheduler.max_concurrency,
        )
        campaign = await services.campaigns.launch(OWNER, request)
        await services.scheduler.wait(campaign.campaign_id, None)
        for attempt in (await services.campaigns.detail(OWNER, campaign.campaign_id)).attempts:
            question_id = attempt.question_id
            report.findings += [
                Finding(file=files[question_id], question_id=question_id, message=f"{question_id}: {fault}")
                for fault in _faults(attempt)
            ]
    report.findings.sort(key=lambda finding: (finding.file, finding.line or 0))
    return report


def _faults(attempt: AttemptView) -> Iterator[str]:
    # Cause.GRADER is what a criterion for a judge leaves, and those are not checked here.
    if attempt.cause not in {None, Cause.GRADER} or not attempt.result:
        yield f"its solution did not finish: {attempt.error or attempt.status}"
        return
    for criterion_id, result in attempt.result.get("criteria_results", {}).items():
        if result["passed"] is False:
            expected = f" (expected: {result['expected']})" if result["expected"] else ""
            yield f"its solution fails criterion {criterion_id}: {result['reason']}{expected}"
        elif result["passed"] is None and result["verify"] not in _NOT_RUN:
            yield f"criterion {criterion_id} could not grade its solution: {result['reason']}"
