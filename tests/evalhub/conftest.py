import threading
from types import SimpleNamespace

import pytest
import yaml

from tests.evalhub.hub import KEY, write_bank
from tests.support.model_server import ModelServer, Reply, bash
from tests.support.processes import Assay, ControlPlaneApi


@pytest.fixture(scope="package")
def hub(tmp_path_factory):
    """One server, whose model `good` always answers 42, `stuck` never answers and `locked` refuses its key."""
    folder, released = tmp_path_factory.mktemp("hub"), threading.Event()
    assay = Assay(folder / "home")
    with (
        ModelServer([bash("echo looked"), "The answer is 42."]) as good,
        ModelServer(lambda _: released.wait() and "42") as stuck,
        ModelServer([], check_reply=Reply("Wrong key", status=401)) as locked,
    ):
        servers = {"good": good, "stuck": stuck, "locked": locked}
        models = {
            name: {"model": f"openai/{name}-1", "base_url": one.url(), "api_key": KEY} for name, one in servers.items()
        }
        models["dear"] = models["good"] | {"model": "openai/dear-1"}
        # Takes the place of MLflow's Python, and keeps each order as a line.
        tracker, tracked = folder / "tracker", folder / "tracked"
        tracker.write_text(f"""#!/bin/sh\n(cat; echo) >> '{tracked}'\necho '{{"experiment_id": "7"}}'\n""")
        tracker.chmod(0o700)
        settings = {
            "models": models,
            "workers": 1,
            "prices": {"openai/dear-1": {"input": 1000, "output": 1000}},
            "mlflow": {"python": str(tracker), "tracking_uri": good.url()},
        }
        assay.home.mkdir()
        (assay.home / "config.yaml").write_text(yaml.safe_dump(settings))
        with assay.serve("--bank", write_bank(folder / "lab")) as plane:
            plane.api.ok("POST", "/api/users", json={"name": "member", "password": "a password"})
            cookie = plane.api.post("/login", data={"name": "member", "password": "a password"}).cookies
            plane.api.cookies.clear()
            member = ControlPlaneApi(plane.url, cookie["assay_session"])
            token = plane.api.headers["authorization"].split()[1]
            yield SimpleNamespace(
                url=plane.url,
                api=plane.api,
                token=token,
                member=member,
                member_token=cookie["assay_session"],
                assay=assay,
                tracked=tracked,
                **servers,
            )
            released.set()
