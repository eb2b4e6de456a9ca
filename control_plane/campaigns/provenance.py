"""The record of exactly what a campaign ran, and the part of each attempt's spec that follows from it."""

import hashlib
import json
import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from assay_core.errors import Conflict
from control_plane.attempt.agents.adk.instructions import DEFAULT_INSTRUCTION
from control_plane.attempt.agents.choice import COMMAND, FOLDER, REMOTE
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.secrets import is_secret
from control_plane.campaigns.agent_code import copy_code, own_python, own_variables
from control_plane.campaigns.models import Configuration, Provenance

_PACKAGES = ("assay", "google-adk", "google-genai", "openai", "anthropic", "numpy", "scipy", "pymatgen")
_LIMITS = {"max_turns", "timeout_seconds", "max_cost_usd", "max_parallelism"}
_BUILT_IN_CODE = Path(__file__).parents[1] / "attempt/agents"


def freeze_agent(configuration: Configuration, model_name: str, policy: SandboxPolicy, copy: Path) -> Provenance:
    """Copies a user's agent to `copy`."""
    kind, python, variables = configuration.choice.kind, own_python(configuration), own_variables(configuration)
    if kind in (FOLDER, COMMAND):
        code_hash, packages = copy_code(configuration, policy, copy), _all_packages(python)
    else:
        code_hash, packages = None if kind == REMOTE else _built_in_hash(), _main_packages()
    return Provenance(
        agent=configuration.agent,
        model=model_name if configuration.calls_model else None,
        instruction=configuration.instruction or (DEFAULT_INSTRUCTION if kind == "adk" else None),
        code_sha256=code_hash,
        python=_python_version(python),
        python_environment=python,
        packages={"assay": metadata.version("assay")} | packages,
        variables=sorted(variables),
        variables_sha256=_variables_hash(variables),
        limits=configuration.model_dump(include=_LIMITS) | ({} if kind == REMOTE else policy.limits.model_dump()),
        isolated=kind != REMOTE and policy.backend != "unconfined",
    )


def agent_fields(configuration: Configuration, provenance: Provenance | None, copy: Path) -> dict[str, Any]:
    """Of `AttemptSpec`. What could not be copied must be as it was when the campaign started."""
    kind, target = configuration.choice
    fields: dict[str, Any] = {"agent": kind, "agent_target": target}
    if kind not in (FOLDER, COMMAND) or provenance is None:
        return fields
    variables, python = own_variables(configuration), provenance.python_environment
    if _variables_hash(variables) != provenance.variables_sha256:
        raise Conflict("The agent's .env has changed since the campaign started. Restore it, or start a new campaign.")
    if python and not _all_packages(python).items() >= (
        provenance.packages.items() - {("assay", provenance.packages["assay"])}
    ):
        raise Conflict(
            f"The packages in {python} have changed since the campaign started. Restore them, or start anew."
        )
    folder = copy if provenance.code_sha256 else None
    return fields | {"agent_folder": folder, "agent_python": python, "agent_variables": variables}


def _variables_hash(variables: dict[str, str]) -> str | None:
    """A secret may be renewed, and not even its hash is kept."""
    plain = {name: "" if is_secret(name, value) else value for name, value in variables.items()}
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest() if plain else None


def _built_in_hash() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_BUILT_IN_CODE.rglob("*.py")))).hexdigest()


def _main_packages() -> dict[str, str]:
    versions = {}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _all_packages(python: Path | None) -> dict[str, str]:
    found = (
        metadata.distributions(path=list(map(str, python.glob("lib/python*/site-packages"))))
        if python
        else metadata.distributions()
    )
    return dict(
        sorted((about["Name"], about["Version"]) for about in (one.metadata for one in found) if "Name" in about)
    )


def _python_version(python: Path | None) -> str:
    if python is None:
        return platform.python_version()
    lines = (line.partition("=") for line in (python / "pyvenv.cfg").read_text().splitlines())
    return next((value.strip() for name, _, value in lines if name.strip() in ("version", "version_info")), "unknown")
