"""What only an admin may run. It is checked again whenever a campaign is set going, since rights can be withdrawn."""

from collections.abc import Mapping

from assay_core.models.endpoint import PROVIDERS
from control_plane.accounts import User
from control_plane.campaigns.models import Configuration
from control_plane.model_choice import known_endpoints
from control_plane.settings import Settings
from control_plane.store.tables import CampaignRow

_ADMINS_ONLY = {
    "banks": "name a folder on the server",
    "network": "give an agent the network",
    "unconfined": "run an agent without a sandbox",
}


def require_may_ask(user: User, configuration: Configuration) -> None:
    for field, action in _ADMINS_ONLY.items():
        if getattr(configuration, field):
            user.require_admin(action)


def require_may_run(user: User, campaign: CampaignRow, settings: Settings, environment: Mapping[str, str]) -> None:
    if user.admin:
        return
    configuration, model = campaign.configuration, campaign.model_name
    require_may_ask(user, configuration)
    agent = configuration.agent, configuration.agent_folder, configuration.agent_python
    if configuration.choice.target and agent not in [
        (one.agent, one.folder, one.python) for one in settings.agents.values()
    ]:
        user.require_admin("run an agent's folder, command or URL that is not in the settings")
    named = [(one.model, one.base_url) for one in settings.models.values()]
    if not configuration.calls_model or (model, configuration.base_url) in named:
        return
    # A new default model must not strand the campaigns that members have begun.
    if not campaign.started_at and model != settings.llm.model:
        user.require_admin("use a model that is not in the settings")
    known = known_endpoints(model, settings, environment) if model.partition("/")[0] in PROVIDERS else []
    if configuration.base_url and configuration.base_url not in [endpoint.base_url for endpoint in known]:
        user.require_admin("use a model's URL that is not in the settings")
