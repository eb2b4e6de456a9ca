"""Each probe has a control: it works outside the sandbox, or inside where access is allowed."""

import importlib.util
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from assay_core.errors import Unavailable
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.run import run_attempt
from control_plane.attempt.sandbox import check_sandbox, open_sandbox
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.spec import Ending

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def inside(tmp_path):
    async def inside(command, attempt="mine", **policy):
        sandbox = open_sandbox(AttemptFolder(tmp_path / attempt), SandboxPolicy(**policy))
        return await sandbox.run(["bash", "-c", command], keep=100_000)

    return inside


def outside(command):
    return subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=True).stdout


async def test_workspace_home_and_tmp_are_writable_lasting_and_private(inside):
    await inside("echo 1 > /workspace/a; echo 2 > ~/b; echo 3 > /tmp/c")
    probe = "cat a ~/b /tmp/c"
    assert (await inside(probe)).stdout.text == "1\n2\n3\n"
    assert (await inside(probe, attempt="other")).stdout.text == ""


@pytest.mark.parametrize("name", ["other/workspace/answer", "mine/events.jsonl", "bank/question.yaml", "config.yaml"])
async def test_files_of_the_host_cannot_be_read(inside, tmp_path, name):
    secret = tmp_path / name
    secret.parent.mkdir(parents=True, exist_ok=True)
    secret.write_text("classified")
    probe = f"cat {secret} ../../{name} ../{secret.name} /proc/[0-9]*/root{secret}; true"
    assert "classified" in outside(f"cat {secret}")
    assert (await inside(probe)).stdout.text == ""


async def test_the_package_with_the_starter_bank_cannot_be_read(inside):
    probe = f"cat {importlib.util.find_spec('bench_server').origin}"
    assert outside(probe)
    assert (await inside(probe)).exit_code != 0
    assert (await inside("python -c 'import bench_server.grading'")).exit_code != 0


async def test_hidden_paths_are_masked_inside_what_is_shown(inside, tmp_path):
    folder, file = Path(pytest.__file__).parent, Path(shutil.__file__)
    (tmp_path / "alias").symlink_to(folder)
    for probe in (f"cat {folder}/__init__.py", f"cat {file}"):
        assert (await inside(probe)).stdout.size > 0
        assert (await inside(probe, hidden=[tmp_path / "alias", file, tmp_path / "absent"])).stdout.size == 0


@pytest.mark.parametrize("layout", ["wheel", "home within Python"])
def test_an_installed_bank_and_the_home_are_masked_in_site_packages(tmp_path, layout):
    """The environment lies under /tmp, where the sandbox has a folder of its own."""
    venv.create(tmp_path / "env", symlinks=True)
    packages = next((tmp_path / "env").glob("lib/*/site-packages"))
    (packages / "assay.pth").write_text(f"{sysconfig.get_path('purelib')}\n{CHECKOUT}\n")
    private = packages / ("bench_server" if layout == "wheel" else "home")
    for folder in (private, packages / "library"):
        folder.mkdir()
        (folder / "__init__.py").write_text(f"# {folder.name}\n")
    solution = f"import os; os.system('cat {packages}/*/__init__.py')"
    program = (
        "import asyncio\n"
        "from control_plane.attempt.run import AttemptSpec, run_attempt\n"
        f"spec = AttemptSpec(attempt_id='a', session_id='s', prompt='', folder='{tmp_path}/attempts/a',"
        f" agent='reference', solution={solution!r})\n"
        "async def main(): print([item async for item in run_attempt(spec)][-1].answer)\n"
        "asyncio.run(main())"
    )
    environment = {"PATH": os.environ["PATH"], "HOME": str(packages / "home")}
    answer = subprocess.check_output([tmp_path / "env/bin/python", "-c", program], env=environment, cwd=tmp_path)
    assert answer == b"# library\n"


async def test_only_the_attempts_own_folders_are_writable(inside):
    places = f"/ /usr /etc {sysconfig.get_path('purelib')} {Path(sys.executable).parent} /proc/self/comm /workspace"
    assert (await inside(f"for place in {places}; do [ -w $place ] && echo $place; done")).stdout.text == "/workspace\n"


async def test_no_other_process_or_its_environment_is_visible(inside, monkeypatch):
    monkeypatch.setenv("PLANTED", "classified")
    probe = "env; cat /proc/[0-9]*/environ"
    assert "classified" in outside("env; cat /proc/$$/environ")
    seen = (await inside(probe)).stdout.text
    assert "HOME=/home/agent" in seen and "classified" not in seen
    assert (await inside("cd /proc; echo [0-9]*")).stdout.text == "1 2\n"


async def test_a_command_has_no_capabilities_and_no_descriptor_of_ours(inside):
    status = dict(
        line.split(":\t")
        for line in (await inside("grep -E '^(Cap|NoNew)' /proc/self/status")).stdout.text.splitlines()
    )
    assert (int(status["CapEff"], 16), int(status["CapPrm"], 16), status["NoNewPrivs"]) == (0, 0, "1")
    assert (await inside("ls /proc/1/fd")).stdout.text.split() == ["0", "1", "2"]


async def test_the_network_is_reachable_only_when_the_policy_says_so(inside):
    with socket.create_server(("127.0.0.1", 0)) as server:
        probe = f"echo hello > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert (await inside(probe, network=True)).exit_code == 0
        assert (await inside(probe)).exit_code != 0


async def test_no_process_outlives_its_command(inside, sleepers):
    assert (await inside(sleepers.detach)).exit_code == 0
    assert sleepers.count() == 0


@pytest.mark.parametrize("command", ["kill -9 0", "chmod 000 . ~ /tmp", "echo 'bwrap: no' >&2; exit 1"])
async def test_a_command_cannot_pass_for_a_fault_of_the_sandbox(inside, command):
    await inside(command)
    assert (await inside("echo fine")).stdout.text == "fine\n"


async def test_the_check_passes_here():
    assert await check_sandbox() is None


async def test_a_missing_bubblewrap_comes_with_the_install_command(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match="apt-get install bubblewrap"):
        await check_sandbox()


async def test_a_bubblewrap_without_permission_is_a_fault_and_comes_with_the_fix(monkeypatch, tmp_path, make_spec):
    program = tmp_path / "bwrap"
    program.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match=r"No permissions.*sysctl"):
        await check_sandbox()
    *_, outcome = [item async for item in run_attempt(make_spec(agent="reference", solution="print(1)"))]
    assert outcome.ending == Ending.FAULT and "No permissions" in outcome.error
