"""Logs the runs on standard input. This is a script for MLflow's Python, so it imports nothing of Assay's."""

import json
import re
import signal
import sys
import time
from typing import Any


def name_of(text: str) -> str:
    return re.sub(r"[^\w .-]", "_", text)[:250]


def log_runs(order: dict[str, Any]) -> str:
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param
    from mlflow.exceptions import MlflowException

    client, now = MlflowClient(order["tracking_uri"]), round(time.time() * 1000)
    if not client.get_experiment_by_name(order["experiment"]):
        try:
            client.create_experiment(order["experiment"])
        except MlflowException as error:
            # Another job has just made it.
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
    experiment_id: str = client.get_experiment_by_name(order["experiment"]).experiment_id
    for run in order["runs"]:
        tags = {name_of(name): value for name, value in run["tags"].items()}
        run_id = client.create_run(experiment_id, run["start_time"], tags, run["name"]).info.run_id
        metrics = [Metric(name_of(name), value, now, 0) for name, value in run["metrics"].items()]
        client.log_batch(run_id, metrics, [Param(name, value[:6000]) for name, value in run["parameters"].items()])
        client.set_terminated(run_id, run["status"], run["end_time"])
        if run["report"]:
            client.log_text(run_id, run["report"], "report.html")
    return experiment_id


def main() -> None:
    # Ends this process even if the control plane has died.
    signal.alarm(int(sys.argv[1]))
    order = json.load(sys.stdin)
    try:
        reply = {"experiment_id": log_runs(order)}
    except Exception as error:  # noqa: BLE001
        reply = {"error": f"{type(error).__name__}: {error}"}
    print("\n" + json.dumps(reply))


if __name__ == "__main__":
    main()
