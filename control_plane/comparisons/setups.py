"""How a campaign was set up, taken from whatever fields it has."""

import json
from typing import Any

from control_plane.campaigns.views import CampaignView

# What a campaign is called and how it went. Any other field, a new one too, counts as how it was set up.
_NOT_SETUP = {
    *("campaign_id", "owner_id", "label", "shared", "archived", "baseline", "own_key", "experiment", "origin"),
    *("status", "error", "warnings", "result_summary", "seconds_left", "regrade"),
    *("benchmark_session_id", "benchmark_run_id", "benchmark_run_ids"),
}
# These say how much is run, and not what becomes of one attempt.
_EXTENT = {"questions", "repeats", "max_parallelism", "max_cost_usd", "banks"}


def setup_of(campaign: CampaignView) -> dict[str, Any]:
    fields = campaign.model_dump(mode="json", exclude=_NOT_SETUP)
    configuration: dict[str, Any] = fields.pop("configuration")
    # A comparison's warnings name the questions that only one campaign has.
    configuration["questions"] = len(configuration.pop("question_ids"))
    return {name: value for name, value in fields.items() if not name.endswith("_at")} | configuration


def behaviour_of(campaign: CampaignView) -> str:
    """Equal for campaigns whose attempts at a question are repeats of each other."""
    return json.dumps(_without_extent(setup_of(campaign)), sort_keys=True)


def _without_extent(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {name: _without_extent(inner) for name, inner in value.items() if name not in _EXTENT}
