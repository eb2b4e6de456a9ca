"""Tools on campaigns, whether a job, the command line or the browser started them."""

import json
from datetime import datetime
from typing import Annotated, Literal, Self

from mcp.server import MCPServer
from pydantic import BaseModel, Field

from assay_core.errors import Conflict
from control_plane.analysis.comparison import Outcome
from control_plane.analysis.scores import Interval
from control_plane.campaigns.models import Continuation, Dollars
from control_plane.campaigns.overview import AttemptFilter
from control_plane.campaigns.states import LIVE_CAMPAIGNS, CampaignStatus, Cause, Verdict
from control_plane.campaigns.views import AttemptView, CampaignView
from control_plane.evalhub.standing import moment
from control_plane.mcp.caller import caller, link
from control_plane.mcp.tools import PAGE_CHARACTERS, READS, SPENDS, Limit, Offset, Page, add_tools, cut, fitting, paging
from control_plane.regrading.models import RegradeRequest

_LISTED = 10


class Campaign(BaseModel):
    campaign_id: str
    label: str | None
    experiment: str | None
    model: str
    status: CampaignStatus
    error: str | None
    created_at: datetime | None
    mean_score: float | None
    interval: Interval | None
    attempts: int
    scored: int
    passed: int
    overridden: int
    cost_usd: float | None

    @classmethod
    def of(cls, view: CampaignView) -> Self:
        fields = dict(view) | dict(view.result_summary) | {"error": view.error and cut(view.error, 1000)}
        return cls.model_validate(fields | {"model": view.model_name, "created_at": moment(view.created_at)})


class Campaigns(Page):
    campaigns: list[Campaign]


class Unmet(BaseModel):
    criterion_id: str
    passed: bool | None = Field(description="Null if it could not be judged.")
    reason: str


class Attempt(BaseModel):
    attempt_id: str
    question_id: str
    repeat: int
    verdict: Verdict
    score: float | None
    cause: Cause | None
    error: str
    answer: str
    failed_criteria: list[Unmet]
    failed_criteria_count: int

    @classmethod
    def of(cls, view: AttemptView) -> Self:
        unmet = [
            Unmet(criterion_id=key, passed=one["passed"], reason=cut(one["reason"]))
            for key, one in (view.result or {}).get("criteria_results", {}).items()
            if not one["passed"]
        ]
        short = {"error": cut(view.error or ""), "answer": cut(view.answer or "")}
        return cls.model_validate(
            dict(view) | short | {"failed_criteria": unmet[:_LISTED], "failed_criteria_count": len(unmet)}
        )


class Results(Page):
    campaign: Campaign
    attempts: list[Attempt]


class Step(BaseModel):
    kind: str
    tool_name: str | None
    text: str


class Transcript(Page):
    events: list[Step]


class Comparison(Outcome):
    gained_count: int
    lost_count: int
    differing_settings: list[str]


class Report(BaseModel):
    campaign: Campaign
    markdown: str
    download_url: str = Field(description="The full report. It needs the user's sign-in or token.")


async def list_campaigns(query: str = "", shared: bool = False, offset: Offset = 0, limit: Limit = 20) -> Campaigns:
    """Your campaigns, or those that others share, the latest first. `query` matches label, experiment or model."""
    assay, user = caller()
    found = [
        one
        for one in await assay.campaigns.of_user(user, shared=shared)
        if not one.archived
        and query.casefold() in f"{one.label or ''} {one.experiment or ''} {one.model_name}".casefold()
    ]
    found.sort(key=lambda one: -one.created_at)
    campaigns = fitting(map(Campaign.of, found[offset:][:limit]))
    return Campaigns(**dict(paging(len(found), offset, len(campaigns))), campaigns=campaigns)


async def get_results(
    campaign_id: str, verdict: Verdict | None = None, offset: Offset = 0, limit: Limit = 10
) -> Results:
    """A campaign's score and its attempts, each with the criteria that it failed and why."""
    assay, user = caller()
    page = await assay.campaigns.attempts(user, campaign_id, AttemptFilter(verdict=verdict), offset, limit)
    attempts = fitting(map(Attempt.of, page.attempts))
    return Results(
        **dict(paging(page.total, offset, len(attempts))),
        campaign=Campaign.of(await assay.campaigns.get(user, campaign_id)),
        attempts=attempts,
    )


async def read_transcript(campaign_id: str, attempt_id: str, offset: Offset = 0, limit: Limit = 20) -> Transcript:
    """Part of what an agent said and did. Long events are cut: a smaller `limit` shows more of each."""
    assay, user = caller()
    page = await (await assay.campaigns.record(user, campaign_id, attempt_id)).events(offset, limit)
    steps = []
    for event in (numbered.event for numbered in page.events):
        text = event.text or (json.dumps(event.args, ensure_ascii=False) if event.args else "")
        steps.append(Step(kind=event.kind, tool_name=event.tool_name, text=cut(text, PAGE_CHARACTERS // limit)))
    return Transcript(**dict(paging(page.total, offset, limit)), events=steps)


async def compare_campaigns(baseline: str, candidate: str) -> Comparison:
    """Whether the candidate campaign beats the baseline, paired by question, with the ten largest changes.

    If `verdict` is null, `obstacles` says why, and which campaign to retry or regrade.
    """
    assay, user = caller()
    whole = await assay.comparisons.compare(user, baseline, candidate)
    return Comparison.model_validate(
        dict(whole)
        | {name: getattr(whole, name)[:_LISTED] for name in ("gained", "lost", "changes")}
        | {"gained_count": len(whole.gained), "lost_count": len(whole.lost)}
        | {"differing_settings": [one.field for one in whole.configuration_differences]}
    )


async def retry_campaign(campaign_id: str, max_cost_usd: Dollars | None = None) -> Campaign:
    """Goes on with a paused campaign, or redoes the attempts that have no score. It pays for their model calls.

    `max_cost_usd` replaces the spending cap of a campaign that has run. Ask the user before you raise it.
    """
    assay, user = caller()
    campaign, campaigns = await assay.campaigns.get(user, campaign_id), assay.campaigns
    if campaign.status == CampaignStatus.DRAFT:
        return Campaign.of(await campaigns.start(user, campaign_id))
    paused = campaign.status == CampaignStatus.PAUSED
    cap = Continuation(max_cost_usd=max_cost_usd) if max_cost_usd else None
    return Campaign.of(await (campaigns.resume if paused else campaigns.retry)(user, campaign_id, cap))


async def regrade_campaign(campaign_id: str) -> Campaign:
    """Grades the stored answers under today's rubric, paying only judges. Poll get_results until it is not active."""
    assay, user = caller()
    await assay.regrades.start(user, campaign_id, RegradeRequest())
    return Campaign.of(await assay.campaigns.get(user, campaign_id))


async def make_report(
    campaign_id: str,
    format: Annotated[Literal["html", "pdf", "csv", "jsonl"], Field(description="Of the link.")] = "html",
) -> Report:
    """A summary in Markdown, by domain, capability and cause of failure, and a link to the full report."""
    assay, user = caller()
    view = await assay.campaigns.get(user, campaign_id)
    if view.status in LIVE_CAMPAIGNS:
        raise Conflict(f"Campaign {campaign_id} is running. Wait until it has ended, or read get_results.")
    campaign, overview = Campaign.of(view), await assay.campaigns.overview(user, campaign_id)
    interval = " (interval {:.3f} to {:.3f})".format(*campaign.interval) if campaign.interval else ""
    lines = [
        f"# {campaign.label or campaign.model}\n",
        f"Mean score {_figure(campaign.mean_score)}{interval}. "
        f"{campaign.scored} of {campaign.attempts} attempts were scored, and {campaign.passed} passed.",
    ]
    if campaign.overridden:
        lines.append(f"A person has overridden the grade of {campaign.overridden}.")
    for facet, slices in overview.breakdowns.items():
        lines += [f"\n| {facet.capitalize()} | Mean score | Scored |", "|---|---|---|"] if slices else []
        lines += [f"| {one.name} | {_figure(one.mean_score)} | {one.scored} of {one.attempts} |" for one in slices]
    lines += ["", *(f"- {one.cause or 'Did not pass'}: {one.attempts}" for one in overview.failures)]
    url = link(f"/api/evaluations/campaigns/{view.campaign_id}/export?format={format}")
    return Report(campaign=campaign, markdown=cut("\n".join(lines), PAGE_CHARACTERS), download_url=url)


def _figure(score: float | None) -> str:
    return "unknown" if score is None else f"{score:.3f}"


def add_to(server: MCPServer[None]) -> None:
    add_tools(server, READS, list_campaigns, get_results, read_transcript, compare_campaigns, make_report)
    add_tools(server, SPENDS, retry_campaign, regrade_campaign)
