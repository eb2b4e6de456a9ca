"""Drops the runs that cannot be compared, then walks down each series until a run leaves the tolerance."""

import json
import re
from collections import Counter
from itertools import takewhile
from pathlib import Path

ENERGY_EV_ATOM = 1e-3
PRESSURE_KBAR = 1.0


def read(block):
    settings = dict(re.findall(r"^ ([A-Z]+) += (.+)$", block, re.MULTILINE))
    run = {"number": int(block.split()[0]), "method": tuple(settings[key] for key in ("TITEL", "ISMEAR", "SIGMA"))}
    last_change = float(re.findall(r"DAV:.* (\S+)", block)[-1])
    run["converged"] = "E0=" in block and abs(last_change) < float(settings["EDIFF"])
    if run["converged"]:
        run["encut"] = int(settings["ENCUT"])
        run["mesh"] = int(settings["KMESH"].split()[0])
        run["energy"] = float(re.search(r"E0= *(\S+)", block)[1]) / int(settings["NIONS"])
        run["pressure"] = float(re.search(r"pressure = *(\S+)", block)[1])
    return run


def cheapest(runs, varied, fixed, limits):
    usual = Counter(run[fixed] for run in runs).most_common(1)[0][0]
    series = sorted((run for run in runs if run[fixed] == usual), key=lambda run: -run[varied])
    close = takewhile(lambda run: all(abs(run[key] - series[0][key]) <= limits[key] for key in limits), series)
    return list(close)[-1][varied]


runs = [read(block) for block in Path("inputs/runs.log").read_text().split("=== run ")[1:]]
method = Counter(run["method"] for run in runs).most_common(1)[0][0]
usable = [run for run in runs if run["converged"] and run["method"] == method]
result = {
    "unusable_runs": sorted(run["number"] for run in runs if run not in usable),
    "encut_energy_eV": cheapest(usable, "encut", "mesh", {"energy": ENERGY_EV_ATOM}),
    "encut_pressure_eV": cheapest(usable, "encut", "mesh", {"pressure": PRESSURE_KBAR}),
    "kmesh": cheapest(usable, "mesh", "encut", {"energy": ENERGY_EV_ATOM}),
}
Path("result.json").write_text(json.dumps(result))
print(json.dumps(result))
