"""From the settings to the sandbox that a campaign or a session gets."""

from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.executors.base import Executor
from control_plane.settings import SandboxSettings


async def choose_sandbox(
    settings: SandboxSettings, executor: Executor, *, network: bool = False, unconfined: bool = False
) -> SandboxPolicy:
    """Raises `Unavailable`, with the fix, if it does not work where attempts run."""
    backend = await executor.choose_backend("unconfined" if unconfined else settings.backend)
    policy = SandboxPolicy(**settings.model_dump() | {"backend": backend, "network": network})
    if policy.mounts or policy.path or "limits" in settings.model_dump(exclude_defaults=True):
        await executor.check_sandbox(policy)
    return policy
