"""A real Ray cluster. Ray calls out by itself, so it starts only in a network namespace that has just loopback."""

import os
import secrets
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.namespace import raise_loopback
from tests.support.processes import BIN, clean_environment, eventually

MARK = "ASSAY_TEST_IN_NAMESPACE"
INSIDE = MARK in os.environ
# Each node gets an empty folder in place of the control plane's, and temporary files that nobody else can see.
_APART = 'mount -t tmpfs none "$0" && mount -t tmpfs none "$TMPDIR" && exec "$@"'


class Cluster:
    address = "127.0.0.1:6379"

    def __init__(self, root, hidden):
        self.root, self.hidden, self.nodes = root, hidden, []
        self.variables = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
        (root / "tmp").mkdir()

    def add_node(self):
        number = len(self.nodes) + 1
        role = ["--head", "--port=6379", "--include-dashboard=false", f"--temp-dir={self.root}"]
        command = [BIN / "ray", "start", "--block", "--num-cpus=1", f"--node-ip-address=127.0.0.{number}"]
        command += ["--disable-usage-stats", "--object-store-memory=100000000"]
        command += [f"--address={self.address}"] if self.nodes else role
        environment = clean_environment(
            HOME=self.root / "tmp",
            TMPDIR=self.root / "tmp",
            PYTHONUNBUFFERED=1,
            # A silent node is given up after about six seconds, instead of a minute.
            RAY_health_check_initial_delay_ms=0,
            RAY_health_check_period_ms=500,
            RAY_health_check_timeout_ms=1500,
            RAY_health_check_failure_threshold=3,
            **self.variables,
        )
        with (log := self.root / f"node-{number}.log").open("w") as output:
            command = ["unshare", "--mount", "sh", "-c", _APART, self.hidden, *command]
            self.nodes.append(node := psutil.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT))
        eventually(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None, 120)
        assert node.poll() is None, log.read_text()
        return node

    def files_of(self, node):
        """The node's temporary folder, as only the node sees it."""
        return Path(f"/proc/{node.pid}/root{self.root}/tmp")


def kill(node):
    with suppress(psutil.NoSuchProcess):
        for process in [node, *node.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    node.wait()


@contextmanager
def ray_cluster(hidden):
    assert INSIDE, "test_ray.py makes the namespace"
    raise_loopback()
    # Short, since Ray's sockets lie in it.
    with tempfile.TemporaryDirectory(prefix="r", dir="/tmp", ignore_cleanup_errors=True) as root:
        cluster = Cluster(Path(root), hidden)
        os.environ.update(cluster.variables)
        try:
            cluster.add_node()
            yield cluster
        finally:
            for node in cluster.nodes:
                kill(node)
