"""From the settings to the sandbox that a campaign or a session gets."""

from control_plane.attempt.sandbox import check_sandbox, choose_backend
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.settings import SandboxSettings


async def choose_sandbox(
    settings: SandboxSettings, *, network: bool = False, unconfined: bool = False
) -> SandboxPolicy:
    """Raises `Unavailable`, with the fix, if it does not work on this machine."""
    backend = await choose_backend("unconfined" if unconfined else settings.backend)
    policy = SandboxPolicy(**settings.model_dump() | {"backend": backend, "network": network})
    if policy.mounts or policy.path or "limits" in settings.model_dump(exclude_defaults=True):
        await check_sandbox(policy)
    return policy
