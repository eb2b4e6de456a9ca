"""From the agent that a request names to the one that runs."""

from assay_core.errors import InvalidInput
from control_plane.accounts import User
from control_plane.attempt.agents.choice import COMMAND, FOLDER, FORMS, REMOTE, is_agent_name
from control_plane.campaigns.models import CampaignRequest, Configuration
from control_plane.settings import Settings


def choose_agent(request: CampaignRequest, user: User, settings: Settings) -> Configuration:
    """The request's configuration, with a name from the `agents` setting replaced by what it stands for."""
    configuration = Configuration(**request.model_dump(include=set(Configuration.model_fields) - {"named_agent"}))
    if request.agent_folder or request.agent_python:
        user.require_admin("name a folder on the server")
    if is_agent_name(request.agent):
        if not (named := settings.agents.get(request.agent)):
            raise InvalidInput(
                f"There is no agent {request.agent!r}. Choose one of {', '.join([FORMS, *settings.agents])}."
            )
        configuration.agent, configuration.named_agent = named.agent, request.agent
        configuration.agent_folder = request.agent_folder or named.folder
        configuration.agent_python = request.agent_python or named.python
    elif configuration.choice.target:
        user.require_admin("name an agent's folder, command or URL")
    kind = configuration.choice.kind
    if configuration.agent_folder and kind != COMMAND:
        raise InvalidInput("Only a cmd: agent takes a separate folder.")
    if configuration.agent_python and kind not in (FOLDER, COMMAND):
        raise InvalidInput("Only an adk:DIR or cmd: agent takes a Python environment.")
    if configuration.instruction and kind in (FOLDER, COMMAND, REMOTE):
        raise InvalidInput("Your own agent brings its own instruction. Leave the instruction out.")
    if kind == REMOTE and request.model_name:
        raise InvalidInput("A remote agent chooses its own model. Leave the model out, and name it in the label.")
    configuration.modelless = kind == REMOTE or (kind == COMMAND and not (request.model_name or settings.llm.model))
    return configuration
