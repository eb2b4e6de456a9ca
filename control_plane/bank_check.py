"""Everything that is wrong with a bank: what its benchmark server finds, and solutions that fail their rubric."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from assay_core.bounded_yaml import YamlError, line_of, load_yaml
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
            name, file = attempt.question_id, files[attempt.question_id]
            report.findings += [
                Finding(file=file, line=_line(file, name, criterion_id), question_id=name, message=f"{name}: {fault}")
                for criterion_id, fault in _faults(attempt)
            ]
    for finding in report.findings:
        finding.line = finding.line or _line(finding.file, finding.question_id)
    report.findings.sort(key=lambda finding: (finding.file, finding.line or 0))
    return report


def _faults(attempt: AttemptView) -> Iterator[tuple[str | None, str]]:
    """Each with the id of its criterion, if it has one."""
    # Cause.GRADER is what a criterion for a judge leaves, and those are not checked here.
    if attempt.cause not in {None, Cause.GRADER} or not attempt.result:
        yield None, f"its solution did not finish: {attempt.error or attempt.status}"
        return
    for name, result in attempt.result.get("criteria_results", {}).items():
        if result["passed"] is False:
            expected = f" (expected: {result['expected']})" if result["expected"] else ""
            yield name, f"its solution fails criterion {name}: {result['reason']}{expected}"
        elif result["passed"] is None and result["verify"] not in _NOT_RUN:
            yield name, f"criterion {name} could not grade its solution: {result['reason']}"


def _line(file: Path, question_id: str, criterion_id: str | None = None) -> int | None:
    """Of the criterion, or else of the question's id."""
    try:
        source = file.read_bytes()
        question = load_yaml(source)
    except (OSError, YamlError):
        return None
    location: list[str | int] = []
    # The oldest files hold a list of questions.
    if (index := _index_of(question_id, question, "questions")) is not None:
        location, question = ["questions", index], question["questions"][index]
    index = _index_of(criterion_id, question, "scoring_checklist")
    return line_of(source, [*location, "id"] if index is None else [*location, "scoring_checklist", index])


def _index_of(wanted: str | None, parent: Any, key: str) -> int | None:
    items = parent.get(key) if isinstance(parent, dict) else None
    ids = [isinstance(item, dict) and str(item.get("id")).strip() for item in items] if isinstance(items, list) else []
    return ids.index(wanted) if wanted in ids else None
