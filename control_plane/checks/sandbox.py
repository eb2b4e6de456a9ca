"""Whether the sandbox runs the agent's tools, and keeps from them what it should."""

import os
import socket
import tempfile
from pathlib import Path

from control_plane.attempt.agents.tools import Bash, EditFile, ReadFile, Tool, ToolFailed, WriteFile
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox import open_sandbox
from control_plane.attempt.sandbox.base import Sandbox
from control_plane.campaigns.launcher import Launcher
from control_plane.checks.report import Failed, Report
from control_plane.executors.base import Executor
from control_plane.home import Home
from control_plane.sandboxing import choose_sandbox
from control_plane.settings import SandboxSettings

_WEAKER = {
    "landlock": "Landlock, which covers less than bubblewrap (see docs/sandbox.md). Install bubblewrap if you can.",
    "unconfined": "none: agents' commands can read and change all that you can. Unset sandbox.backend.",
}
# Each with a piece of its right output.
_TOOLS: list[tuple[str, Tool, str]] = [
    ("bash", Bash(command="python -c 'import numpy, pymatgen.core; print(6 * 7)'"), "42"),
    ("write_file", WriteFile(path="note.txt", content="first"), "Wrote"),
    ("edit_file", EditFile(path="note.txt", old_text="first", new_text="second"), "Edited"),
    ("read_file", ReadFile(path="note.txt"), "second"),
]


async def check_sandbox_and_tools(
    home: Home, settings: SandboxSettings, launcher: Launcher, executor: Executor
) -> Report:
    report = Report()
    with report.checking("sandbox") as check:
        policy = launcher.hiding(await choose_sandbox(settings, executor))
        check.detail = policy.backend + (", on every node; guards and tools were not tried" if executor.remote else "")
        if policy.backend in _WEAKER:
            check.warn(_WEAKER[policy.backend])
    if not report.ok or executor.remote:
        return report
    with tempfile.TemporaryDirectory(dir=home.root, prefix=".check-") as scratch:
        sandbox = open_sandbox(AttemptFolder(Path(scratch) / "attempts" / "one"), policy)
        try:
            if policy.backend != "unconfined":
                await _check_guards(report, sandbox, Path(scratch))
            for name, tool, wanted in _TOOLS:
                with report.checking(f"tool {name}") as check:
                    if wanted not in (output := await _output(tool, sandbox)):
                        raise Failed(f"It gave: {output[-300:]} Run script/setup, and check the sandbox's limits.")
                    check.detail = "works"
        finally:
            await sandbox.close()
    return report


async def _check_guards(report: Report, sandbox: Sandbox, scratch: Path) -> None:
    (planted := scratch / "planted").write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        guards = {
            "home": (["cat", str(planted)], "an agent cannot read Assay's home"),
            "environment": (["cat", f"/proc/{os.getpid()}/environ"], "nor our variables"),
            "system": (["touch", str(planted.with_name("made"))], "nor write outside its workspace"),
            "network": (["bash", "-c", f": >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}"], "nor open a connection"),
        }
        for name, (command, promise) in guards.items():
            with report.checking(f"guard: {name}") as check:
                result = await sandbox.run(command, keep=2**20)
                if _broken(name, result.exit_code, result.stdout.data, planted):
                    raise Failed("It does not hold. Install bubblewrap, and take the home out of sandbox.mounts.")
                check.detail = promise


def _broken(guard: str, exit_code: int, output: bytes, planted: Path) -> bool:
    # A path or a process number may mean something else inside, so it is the effect out here that counts.
    if guard == "environment":
        return output == Path("/proc/self/environ").read_bytes()
    return planted.with_name("made").exists() if guard == "system" else exit_code == 0


async def _output(tool: Tool, sandbox: Sandbox) -> str:
    try:
        return await tool.run(sandbox)
    except ToolFailed as failure:
        raise Failed(f"{str(failure)[-300:]} Run script/setup, and check the sandbox's limits.") from None
