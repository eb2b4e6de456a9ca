"""Scores and comparisons in plain lines, for the terminal and for a gate's summary."""

from assay_core.terminal import dollars
from control_plane.analysis.comparison import Outcome
from control_plane.analysis.scores import Interval
from control_plane.comparisons.views import CampaignScores


def p_value(value: float) -> str:
    if value < 0.0001:
        return "p < 0.0001"
    # Rounding must not carry it over the threshold.
    return f"p = {min(value, 0.0499) if value < 0.05 else value:.4f}"


def verdict_line(outcome: Outcome) -> str:
    if not outcome.verdict or outcome.interval is None or outcome.p_value is None:
        return "No verdict"
    low, high = outcome.interval
    return (
        f"{outcome.verdict.capitalize()}: {outcome.difference:+.3f} (95% interval {low:+.3f} to {high:+.3f}), "
        f"{p_value(outcome.p_value)}, on {outcome.questions:,} question{'s' * (outcome.questions != 1)}"
    )


def score_facts(scores: CampaignScores) -> dict[str, str]:
    summary = scores.result_summary
    judges = f", judges {dollars(summary.judge_cost_usd)}" if summary.judge_tokens else ""
    mark = f", {summary.overridden:,} overridden" if summary.overridden else ""
    return {
        "Campaign": f"{scores.name} ({scores.campaign_id[:8]})",
        "Score": _estimate(scores.mean_score, scores.interval),
        "Pass rate": _estimate(scores.pass_rate, scores.pass_rate_interval),
        "Scored": f"{summary.scored:,} of {summary.attempts:,} attempts{mark}",
        "Cost": dollars(summary.cost_usd) + judges,
        "Tokens": f"{summary.usage.total_tokens:,}",
        "Working time": f"{summary.active_ms / 1000:,.1f} s",
    }


def _estimate(value: float | None, interval: Interval | None) -> str:
    return f"{value:.3f} ({interval[0]:.3f} to {interval[1]:.3f})" if interval else "none"
