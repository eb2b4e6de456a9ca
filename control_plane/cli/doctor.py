"""`assay doctor`."""

import json
import os
from typing import Any

from assay_core.errors import AssayError
from assay_core.terminal import plain
from control_plane.cli.connection import call
from control_plane.home import Home
from control_plane.settings import load_settings


async def examine(*, as_json: bool) -> int:
    report: dict[str, Any]
    # A fault in these two keeps the control plane from starting, so it cannot report them.
    layer = "settings"
    try:
        load_settings(Home.from_environment().config, os.environ)
        layer = "database"
        report = await call("POST", "/api/checks/wiring")
    except (AssayError, OSError) as error:
        report = {"checks": [{"layer": layer, "status": "failed", "detail": str(error)}], "ok": False}
    if as_json:
        print(json.dumps(report))
    else:
        for check in report["checks"]:
            print(plain(f"{check['status']:<8} {check['layer']:<19} {check['detail']}"))
    return int(not report["ok"])
