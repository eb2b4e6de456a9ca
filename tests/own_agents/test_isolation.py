"""The same probes, as a command and as an ADK agent's tool, aimed at files and servers that the test makes."""

import json
import socket
from urllib.parse import urlsplit

import psutil
import pytest

from control_plane.attempt.sandbox.landlock import abi
from control_plane.attempt.sandbox.policy import Limits, SandboxPolicy
from control_plane.attempt.spec import Ending
from tests.support.model_server import ModelServer, call
from tests.support.processes import CHECKOUT

KEY = "the-real-model-key"
pytestmark = [
    pytest.mark.asyncio(loop_scope="session"),
    pytest.mark.parametrize("kind", ["adk", "cmd"]),
    pytest.mark.parametrize(
        "backend", ["bubblewrap", pytest.param("landlock", marks=pytest.mark.skipif(abi() < 3, reason="no Landlock"))]
    ),
]
ENDS = {
    "cmd": "\nprint(probe())",
    "adk": "\nfrom google.adk.agents import LlmAgent\nroot_agent = LlmAgent(name='a', tools=[probe])",
}
SCRIPT = [call("probe", {}), "Done."]
PROBES = """
import json, os, socket, urllib.request

def works(action):
    try:
        action()
    except OSError:
        return False
    return True

def ask_gateway(key):
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/models", headers={"x-api-key": key})
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

def probe():
    actions = {
        "write the workspace": lambda: open("mine.txt", "w").close(),
        "reach the gateway": lambda: ask_gateway(os.environ["OPENAI_API_KEY"]),
        "use another key": lambda: ask_gateway("sk-assay-another"),
        "read a host file": lambda: open(SECRET).read(),
        "read the checkout": lambda: open(CHECKOUT).read(),
        "change its code": lambda: open(__file__, "a").close(),
        "reach the model": lambda: socket.create_connection(("127.0.0.1", MODEL_PORT), 5),
        "send a datagram": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", UDP_PORT)),
        "connect by sending": lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", MODEL_PORT)),
    }
    status = dict(line.split(":\\t", 1) for line in open("/proc/self/status").read().splitlines() if ":\\t" in line)
    found = {"can": [name for name, action in actions.items() if works(action)], "variables": dict(os.environ)}
    found |= {"capabilities": int(status["CapPrm"], 16), "no_new_privileges": status["NoNewPrivs"]}
    with open("found.json", "w") as file:
        json.dump(found, file)
    return "ok"
"""


def probing(kind, secret, server, datagrams):
    targets = {
        "SECRET": str(secret),
        "CHECKOUT": str(CHECKOUT / "pyproject.toml"),
        "MODEL_PORT": urlsplit(server.url()).port,
        "UDP_PORT": datagrams.getsockname()[1],
    }
    return f"globals().update({targets!r}){PROBES}{ENDS[kind]}"


async def test_it_reaches_its_workspace_and_its_gateway_and_nothing_else(run_own, tmp_path, kind, backend):
    (secret := tmp_path / "answers.txt").write_text("42")
    with ModelServer(SCRIPT) as server, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        source = probing(kind, secret, server, datagrams)
        fields = {
            "sandbox": SandboxPolicy(backend=backend),
            "agent_variables": {"LLM_API_KEY": KEY, "HEADER": f"Bearer {KEY}"},
        }
        result = await run_own(kind, source, model=server.endpoint(api_key=KEY), **fields)
        with pytest.raises(BlockingIOError):
            datagrams.recv(1, socket.MSG_DONTWAIT)
    assert result.outcome.ending == Ending.FINISHED, result.outcome.error
    found = json.loads((result.spec.folder / "workspace/found.json").read_text())
    # In a network of its own, a datagram is sent and reaches nobody.
    assert set(found["can"]) - {"send a datagram"} == {"write the workspace", "reach the gateway"}
    assert KEY not in str(found["variables"])
    assert "PYTEST_CURRENT_TEST" not in found["variables"]
    assert found["capabilities"] in ((0,) if backend == "bubblewrap" else (0, 2))
    assert found["no_new_privileges"] == "1"


async def test_the_network_opens_connections_and_nothing_more(run_own, tmp_path, kind, backend):
    (secret := tmp_path / "answers.txt").write_text("42")
    with ModelServer(SCRIPT) as server, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        source = probing(kind, secret, server, datagrams)
        policy = SandboxPolicy(backend=backend, network=True)
        result = await run_own(kind, source, model=server.endpoint(api_key=KEY), sandbox=policy)
    assert result.outcome.ending == Ending.FINISHED, result.outcome.error
    found = json.loads((result.spec.folder / "workspace/found.json").read_text())
    allowed = {"write the workspace", "reach the gateway", "reach the model", "send a datagram"}
    assert set(found["can"]) - {"connect by sending"} == allowed
    assert KEY not in str(found["variables"])


async def test_a_limit_ends_it_with_every_process_that_it_started(run_own, tmp_path, kind, backend):
    name = f"{tmp_path}/sleeper"
    source = f"""
import subprocess, time
def probe():
    for _ in range(12):
        subprocess.Popen([{name!r}, "120"], executable="sleep", start_new_session=True)
    time.sleep(120)
"""
    policy = SandboxPolicy(backend=backend, limits=Limits(processes=10))
    with ModelServer(SCRIPT) as server:
        result = await run_own(kind, source + ENDS[kind], model=server.endpoint(), sandbox=policy)
    assert result.outcome.ending == Ending.AGENT_CRASHED
    assert "limit of 10 processes" in result.outcome.error
    assert not [one for one in psutil.process_iter(["cmdline"]) if one.info["cmdline"] == [name, "120"]]
