"""Each probe has a control: it works outside the sandbox, or inside where access is allowed."""

import asyncio
import importlib.util
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

import psutil
import pytest

from assay_core.errors import Unavailable
from control_plane.attempt import sandbox as sandboxes
from control_plane.attempt.agents.tools import describe
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.run import compose_prompt, run_attempt
from control_plane.attempt.sandbox import check_sandbox, choose_backend, landlock, open_sandbox
from control_plane.attempt.sandbox.base import SandboxFault
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.spec import Ending
from tests.support.processes import CHECKOUT, until

# Not 65534, which a user namespace shows as the owner of all that is not its own.
ORDINARY = 54321
every_backend = pytest.mark.parametrize("backend", ["bubblewrap", "landlock", "unconfined"], indirect=True)
bubblewrap_only = pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)


@pytest.fixture(params=["bubblewrap", "landlock"])
async def backend(request):
    try:
        return await choose_backend(request.param)
    except Unavailable as problem:
        # Only the machine's own refusal is a reason to skip: a back end that we broke must fail.
        if request.param == "landlock" and landlock.abi() < 3:
            pytest.skip(str(problem))
        if request.param == "bubblewrap" and subprocess.call("bwrap --unshare-all --bind / / true", shell=True):
            pytest.skip(str(problem))
        raise


@pytest.fixture
async def inside(tmp_path, backend):
    """Commands of the same attempt and policy share a sandbox, as an agent's do."""
    opened = {}

    async def inside(command, attempt="mine", stdin=b"", **fields):
        policy = SandboxPolicy(backend=backend, **fields)
        if (key := (attempt, policy.model_dump_json())) not in opened:
            opened[key] = open_sandbox(AttemptFolder(tmp_path / "attempts" / attempt), policy)
        return await opened[key].run(["bash", "-c", command], keep=200_000, stdin=stdin)

    yield inside
    for sandbox in opened.values():
        await sandbox.close()


def worker(tmp_path, backend, command):
    return (
        "import asyncio\n"
        "from control_plane.attempt.sandbox import AttemptFolder, Path, SandboxPolicy, open_sandbox\n"
        f"sandbox = open_sandbox(AttemptFolder(Path('{tmp_path}/attempts/a')), SandboxPolicy(backend='{backend}'))\n"
        f"print(asyncio.run(sandbox.run(['bash', '-c', {command!r}], keep=1000)).stdout.text, end='')"
    )


def outside(command):
    return subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=True).stdout


async def test_workspace_home_and_tmp_are_writable_lasting_and_private(inside):
    await inside("echo 1 > a; echo 2 > ~/b; echo 3 > $TMPDIR/c")
    probe = "cat a ~/b $TMPDIR/c"
    assert (await inside(probe)).stdout.text == "1\n2\n3\n"
    assert (await inside(probe, attempt="other")).stdout.text == ""


@pytest.mark.parametrize("name", ["other/workspace/answer", "mine/events.jsonl", "bank/question.yaml", "config.yaml"])
async def test_files_of_the_host_cannot_be_read(inside, tmp_path, name):
    secret = tmp_path / "attempts" / name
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


def test_an_installed_bank_and_the_home_are_masked_in_site_packages(tmp_path, backend):
    """The environment lies under /tmp, where the sandbox has a folder of its own."""
    venv.create(tmp_path / "env", symlinks=True)
    packages = next((tmp_path / "env").glob("lib/*/site-packages"))
    (packages / "assay.pth").write_text(f"{sysconfig.get_path('purelib')}\n{CHECKOUT}\n")
    for folder in (packages / "bench_server", packages / "home", packages / "library"):
        folder.mkdir()
        (folder / "__init__.py").write_text(f"# {folder.name}\n")
    program = worker(tmp_path, backend, f"cat {packages}/*/__init__.py")
    environment = {"PATH": os.environ["PATH"], "HOME": str(packages / "home")}
    answer = subprocess.check_output([tmp_path / "env/bin/python", "-c", program], env=environment, cwd=tmp_path)
    assert answer == b"# library\n"


async def test_a_mount_is_readable_and_first_on_the_path_but_not_writable(inside, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "python").write_text("#!/bin/sh\necho mounted\n")
    for path in (tools, tools / "python"):
        path.chmod(0o777)
    assert (await inside(f"{tools}/python")).exit_code != 0
    changes = f"echo >> {tools}/python; touch {tools}/new; rm {tools}/python; ln {tools}/python copy; echo >> copy"
    assert (await inside(f"{changes}; python", mounts=[tools], path=[tools])).stdout.text == "mounted\n"
    assert [(path.name, path.stat().st_size) for path in tools.iterdir()] == [("python", 23)]


async def test_a_wrong_mount_or_path_is_named(backend, tmp_path):
    tmp_path.chmod(0o755)
    await check_sandbox(SandboxPolicy(backend=backend, mounts=[tmp_path], path=[tmp_path]))
    for fields, problem in [
        ({"mounts": [tmp_path / "absent"]}, "absent does not exist"),
        ({"mounts": ["/tmp"]}, "would cover"),
        ({"path": [CHECKOUT / "docs"]}, "cannot read .*docs"),
    ]:
        with pytest.raises(Unavailable, match=problem):
            await check_sandbox(SandboxPolicy(backend=backend, **fields))


async def test_only_the_attempts_own_folders_are_writable(inside, tmp_path):
    probe = f"for place in {tmp_path} .. .; do touch $place/probe && rm $place/probe && echo $place; done"
    assert (await inside(probe)).stdout.text == ".\n"


async def test_a_command_does_not_own_the_shared_devices(inside, backend):
    if os.geteuid() == 0 and backend == "bubblewrap" and subprocess.call(["unshare", "--mount", "true"]):
        pytest.skip("root without CAP_SYS_ADMIN cannot give commands a user of their own")
    assert (await inside("echo > /dev/null && [ -O . ] && [ ! -O /dev/null ]")).exit_code == 0


async def test_no_environment_of_another_process_is_visible(inside, monkeypatch):
    monkeypatch.setenv("PLANTED", "classified")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        probe = f"env; cat /proc/{other.pid}/environ"
        assert "classified" in outside(f"cat /proc/{other.pid}/environ")
        seen = (await inside(probe)).stdout.text
    assert "USER=agent" in seen and "classified" not in seen


async def test_no_other_process_can_be_signalled_or_limited(inside, backend):
    if backend == "landlock" and landlock.abi() < 6:
        pytest.skip("Landlock covers signals from Linux 6.12")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        for probe in (f"kill -0 {other.pid}", f"prlimit --core=0 --pid {other.pid}"):
            outside(probe)
            assert (await inside(probe)).exit_code == 1


async def test_a_command_has_no_privileges_and_no_socket_of_ours(inside, backend):
    lines = (await inside("grep -E '^(Cap|NoNew)' /proc/self/status")).stdout.text.splitlines()
    status = dict(line.split(":\t") for line in lines)
    passes_owners = 2 if backend == "landlock" and os.geteuid() == 0 else 0
    assert (int(status["CapPrm"], 16), status["NoNewPrivs"]) == (passes_owners, "1")
    descriptors = (await inside("ls -l /proc/self/fd/")).stdout.text
    assert "pipe:" in descriptors and "socket:" not in descriptors and "landlock-ruleset" not in descriptors


async def test_the_network_is_reachable_only_when_the_policy_says_so(inside):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        tcp = f"echo hello > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        udp = f"echo $0$WORD > /dev/udp/127.0.0.1/{receiver.getsockname()[1]}"
        assert (await inside(f"WORD=-closed; {udp}; {tcp}")).exit_code != 0
        assert (await inside(f"WORD=-open; {udp}; {tcp}", network=True)).exit_code == 0
        assert receiver.recv(100) == b"bash-open\n"


async def test_a_unix_socket_of_the_host_cannot_be_reached(inside):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        server.listen()
        code = f'import socket; socket.socket(socket.AF_UNIX).connect("{folder}/socket")'
        outside(f"{sys.executable} -S -c '{code}'")
        assert "Error: [Errno" in (await inside(f"python -S -c '{code}'", network=True)).stderr.text


async def test_numpy_and_a_process_pool_work(inside):
    code = "import multiprocessing as m, numpy; print(m.get_context('fork').Pool(2).map(abs, [-1, -2]))"
    assert describe(await inside("python -", stdin=code.encode())) == "[1, 2]\n"


@every_backend
async def test_the_prompt_names_the_workspace_as_commands_see_it(inside, backend, make_spec, tmp_path):
    spec = make_spec(folder=tmp_path / "attempts/mine", sandbox=SandboxPolicy(backend=backend))
    assert f"({(await inside('pwd')).stdout.text.strip()}," in compose_prompt(spec)


@every_backend
async def test_arguments_input_and_output_arrive_whole_and_stay_with_their_command(inside):
    text = "'\"$(exit 9)`x`\\\n é\x81\x01 " * 4000
    first = await inside(f"cat; cat > /dev/stderr <<'END'\n{text}\nEND\nexit 7", stdin=bytes(range(256)) * 500)
    assert (first.stdout.data, first.stderr.text, first.exit_code) == (bytes(range(256)) * 500, f"{text}\n", 7)
    assert describe(await inside("cat", stdin=b"short")) == "short"
    assert describe(await inside("cat")) == "[no output]"


@bubblewrap_only
async def test_commands_share_one_sandbox(inside):
    before = set(psutil.Process().children())
    await inside("true")
    [outer] = set(psutil.Process().children()) - before
    [inner] = outer.children(recursive=True)
    await inside("true")
    assert set(psutil.Process().children()) - before == {outer} and outer.children(recursive=True) == [inner]


@every_backend
async def test_no_process_outlives_its_command(inside, sleepers):
    assert (await inside(sleepers.detach + "; sleep 0.05")).exit_code == 0
    assert sleepers.count() == 0
    assert (await inside("echo fine")).stdout.text == "fine\n"


@every_backend
async def test_no_process_outlives_a_cancelled_command(inside, sleepers):
    task = asyncio.create_task(inside(sleepers.command))
    await until(lambda: sleepers.count() == 2)
    task.cancel()
    await asyncio.wait([task])
    assert sleepers.count() == 0


@every_backend
async def test_no_process_outlives_a_killed_worker(tmp_path, backend, sleepers):
    with subprocess.Popen([sys.executable, "-c", worker(tmp_path, backend, sleepers.command)], cwd=CHECKOUT) as process:
        try:
            await until(lambda: sleepers.count() == 2)
        finally:
            process.kill()
    await until(lambda: sleepers.count() == 0)


@pytest.mark.parametrize(
    "command",
    [
        "kill -9 0",
        "kill -STOP $PPID; kill -INT $PPID; kill -9 $PPID",
        "prlimit --nofile=0 --pid $PPID",
        "echo 0 > /proc/$PPID/fd/0; echo 0 >&0",
        "sleep 9 & chmod 000 . ~ $TMPDIR",
        "echo 'bwrap: no' >&2",
    ],
)
async def test_a_command_can_neither_break_nor_answer_for_its_sandbox(inside, backend, command):
    if backend == "landlock" and landlock.abi() < 6 and "kill -STOP" in command:
        pytest.skip("Landlock covers signals from Linux 6.12")
    assert (await inside(f"{command}; exit 3")).exit_code in (3, 137)
    assert describe(await inside("echo fine")) == "fine\n"


@bubblewrap_only
async def test_a_sandbox_that_is_killed_from_outside_is_a_fault(inside, sleepers):
    before = set(psutil.Process().children())
    task = asyncio.create_task(inside(sleepers.command))
    await until(lambda: sleepers.count() == 2)
    (set(psutil.Process().children()) - before).pop().send_signal(signal.SIGKILL)
    with pytest.raises(SandboxFault, match="signal 9"):
        await task


HOLD_MEMORY = "python -S -c 'import time; held = b\"x\" * (30 << 20); time.sleep(20)'"


@every_backend
@pytest.mark.parametrize(
    ("limits", "command", "message"),
    [
        ({"memory_mb": 64}, "python -S -c 'bytearray(100 << 20)'", "MemoryError"),
        ({"memory_mb": 64}, f"for n in 1 2 3; do {HOLD_MEMORY} & done; wait", "memory limit of 64 MiB"),
        ({"processes": 5}, "for n in {1..30}; do sleep 20 & done; wait", "limit of 5 processes"),
        ({"file_size_mb": 1}, "head -c 2M /dev/zero > large", "file size limit of 1 MiB"),
        ({"output_mb": 1}, "head -c 2M /dev/zero; sleep 20", "after 1 MiB of output"),
    ],
    ids=["one process's memory", "all memory", "processes", "file size", "output"],
)
async def test_a_limit_is_told_to_the_model_and_spares_other_attempts(inside, limits, command, message):
    modest = "sleep 0.3 | cat; echo fine"
    stopped, other = await asyncio.gather(inside(command, limits=limits), inside(modest, "other", limits=limits))
    assert message in describe(stopped) and stopped.exit_code != 0
    assert describe(other) == describe(await inside("echo fine", limits=limits)) == "fine\n"


async def test_the_kernel_refuses_processes_far_beyond_the_limit(inside, backend):
    if backend == "landlock" and os.geteuid() != 0:
        pytest.skip("without namespaces, the kernel counts all of an ordinary user's processes together")
    result = await inside("exec sh -c 'for n in $(seq 40); do sleep 9 & echo; done'", limits={"processes": 5})
    assert 4 <= result.stdout.size <= 13


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="the tests already run as an ordinary user, who cannot become root")
def test_all_of_this_holds_for_an_ordinary_user():
    """In a mount namespace where the folders above Python and the checkout are open to all."""
    needed = {CHECKOUT, Path(sys.prefix), Path(sys.base_prefix), Path(sys.base_prefix).resolve()}
    closed = {parent for path in needed for parent in path.parents if not parent.stat().st_mode & 1}
    command = ["bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL"]
    for folder in sorted(closed):
        command += ["--tmpfs", folder]
    for path in sorted(path for path in needed if closed & set(path.parents)):
        command += ["--dir", path.parent, "--ro-bind", path, path]
    command += ["setpriv", f"--reuid={ORDINARY}", f"--regid={ORDINARY}", "--clear-groups", "--inh-caps=-all"]
    if not shutil.which("bwrap") or subprocess.call([*command, "true"]):
        pytest.skip("this machine allows no mount namespace, or no change of user")
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, ORDINARY, ORDINARY)
        tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={home}/tests", __file__]
        tests.append(str(CHECKOUT / "tests/own_agents/test_isolation.py"))
        environment = {"PATH": "/usr/bin:/bin", "HOME": f"{home}/home"}
        run = subprocess.run([*command, *tests], env=environment, cwd=home, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    print(run.stdout)


async def test_auto_falls_back_to_landlock_and_never_to_no_sandbox(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    if landlock.abi() >= 3:
        monkeypatch.setattr(sandboxes, "_chosen", {})
        assert await choose_backend("auto") == "landlock"
    monkeypatch.setattr(sandboxes, "_chosen", {})
    monkeypatch.setattr(landlock, "abi", lambda: 0)
    with pytest.raises(Unavailable, match=r"(?s)install bubblewrap.*Landlock needs.*unconfined"):
        await choose_backend("auto")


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
