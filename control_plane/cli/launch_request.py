"""Completes `assay run`'s flags from the shell that it was typed in, which a running server cannot see."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from assay_core.errors import InvalidInput
from assay_core.validation import describe_errors
from control_plane.attempt.agents.choice import FORMS, is_agent_name, made_absolute
from control_plane.campaigns.models import BASELINES, CampaignRequest
from control_plane.model_choice import default_base_url, endpoint_in_environment, stored_key
from control_plane.settings import Settings


def complete_request(flags: dict[str, Any], settings: Settings, environment: Mapping[str, str]) -> dict[str, Any]:
    request = flags | {"agent": made_absolute(flags["agent"])}
    named = settings.agents.get(request["agent"])
    agent = named.agent if named else request["agent"]
    if is_agent_name(agent):
        raise InvalidInput(f"There is no agent {agent!r}. Choose one of {', '.join([FORMS, *settings.agents])}.")
    if request["agent"] in BASELINES and request["model_name"]:
        raise InvalidInput(f"The {request['agent']} agent calls no model. Leave out --model, or use --agent adk.")
    if request["model_name"] in settings.models:
        if request.pop("base_url"):
            raise InvalidInput(f"{request['model_name']} has its endpoint in the settings. Leave out --base-url.")
    elif (
        agent not in BASELINES
        and not agent.startswith("remote:")
        and (model := request["model_name"] or settings.llm.model)
    ):
        typed_url = request.pop("base_url")
        base_url = typed_url.rstrip("/") if typed_url else default_base_url(model, settings, environment)
        key = shell_key(model, base_url, settings, environment, chosen_by_hand=bool(typed_url))
        request["model_name"] = model
        # With neither, the control plane uses what it was set up with.
        if base_url or key:
            request |= {"base_url": base_url, "api_key": key}
    try:
        # The server checks too, but here a mistake is reported before anything has to start.
        CampaignRequest.model_validate({name: value for name, value in request.items() if value is not None})
    except ValidationError as invalid:
        raise InvalidInput(f"{describe_errors(invalid.errors())}.") from None
    return request


def shell_key(
    model: str, base_url: str | None, settings: Settings, environment: Mapping[str, str], *, chosen_by_hand: bool
) -> str | None:
    """As with the providers' own clients, the key in a shell's variables goes to a URL that its user chose."""
    key = stored_key(model, base_url, settings, environment)
    return key or (endpoint_in_environment(model, environment).api_key if chosen_by_hand else None)
