"""What the commands of `assay experiment` ask of the control plane, and how they print its answers."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from assay_core.errors import InvalidInput, Unavailable
from assay_core.process import stop_requested
from assay_core.terminal import dollars, plain
from control_plane.cli.campaigns import _path, _until, follow
from control_plane.cli.connection import call, connect, finish_guests
from control_plane.cli.output import _number, _print_table, advise, say
from control_plane.home import Home

Json = dict[str, Any]
EXPERIMENTS, SETS = "/api/evaluations/experiments", "/api/evaluations/question-sets"
_GRID_ROWS = 30


def _experiment_path(name: str) -> str:
    if not name.strip(" ."):
        raise InvalidInput("Give the experiment's name. `assay experiment list` shows yours.")
    return f"{EXPERIMENTS}/{quote(name.strip(), safe='')}"


async def run_matrix(matrix: Json, agents: list[str], models: list[str], url: str | None, *, as_json: bool) -> int:
    from control_plane.attempt.agents.choice import made_absolute
    from control_plane.cli.launch_request import complete_request
    from control_plane.server import Expected
    from control_plane.settings import load_settings

    home = Home.from_environment()
    settings = load_settings(home.config, os.environ)

    def with_shell_key(model: str) -> Json:
        flags = {"agent": "adk", "model_name": model, "base_url": None if model in settings.models else url}
        request = complete_request(flags | {"all_questions": True}, settings, os.environ)
        return {name: request[name] for name in ("model_name", "base_url", "api_key") if name in request}

    if not models and settings.llm.model and "adk" in agents:
        models = [settings.llm.model]
    matrix |= {"agents": list(map(made_absolute, agents)), "models": list(map(with_shell_key, models))}
    async with connect(home, Expected()) as connection:
        stop = stop_requested()
        matrix["max_parallelism"] = (
            matrix["max_parallelism"] or (await connection.call("GET", "/api/server"))["max_concurrency"]
        )
        launched = await connection.call("POST", EXPERIMENTS, json=matrix)
        say(f"Experiment {launched['name']}: {len(launched['campaign_ids'])} variants, {launched['attempts']} attempts")
        paths = [_path(one, "progress") for one in launched["campaign_ids"]]
        for path in paths:
            await follow(connection, await connection.call("GET", path), stop)
        if stop.is_set() and connection.private:
            await connection.private.services.scheduler.close()
        campaigns = [await connection.call("GET", path) for path in paths]
        _print_experiment(await connection.call("GET", _experiment_path(launched["name"])), as_json=as_json)
        for campaign in campaigns:
            advise(campaign)
        await _until(stop, finish_guests(connection))
    return 0 if all(campaign["status"] == "completed" for campaign in campaigns) else 1


async def list_experiments(*, as_json: bool) -> None:
    listing = await call("GET", EXPERIMENTS)
    rows = [
        [
            one["name"],
            "active" if one["running"] else "stopped",
            str(len(one["campaign_ids"])),
            _coverage(one),
            one["owner_id"],
        ]
        for one in listing["experiments"]
    ]
    if as_json or not rows:
        print(json.dumps(listing) if as_json else "No experiments yet. `assay experiment run` starts one.")
    else:
        _print_table(["Experiment", "State", "Campaigns", "Scored", "Owner"], rows)


async def show_experiment(name: str, owner: str | None, *, as_json: bool) -> None:
    _print_experiment(await call("GET", _experiment_path(name), params={"owner": owner or ""}), as_json=as_json)


async def file_under(name: str, campaign_ids: list[str], *, as_json: bool) -> None:
    async with connect(Home.from_environment()) as connection:
        for campaign_id in campaign_ids:
            await connection.call("PATCH", _path(campaign_id), json={"experiment": name})
        _print_experiment(await connection.call("GET", _experiment_path(name)), as_json=as_json)


async def cancel_experiment(name: str, *, as_json: bool) -> None:
    async with connect(Home.from_environment()) as connection:
        summary = await connection.call("POST", f"{_experiment_path(name)}/cancel")
        # The control plane may be the private one of the `assay experiment run` that this ends.
        with suppress(Unavailable):
            for campaign_id in summary["campaign_ids"]:
                path = _path(campaign_id, "progress")
                while (await connection.call("GET", path, params={"wait": 10}))["status"] == "cancelling":
                    continue
            listing = (await connection.call("GET", EXPERIMENTS))["experiments"]
            summary = next((one for one in listing if one["campaign_ids"] == summary["campaign_ids"]), summary)
    print(json.dumps(summary) if as_json else "Its campaigns that had not ended are cancelled.")


async def show_history(question_set: str, *, as_json: bool) -> None:
    async with connect(Home.from_environment()) as connection:
        sets = (await connection.call("GET", SETS))["question_sets"]
        found = [one["set_id"] for one in sets if question_set in {one["name"], one["set_id"]}]
        if len(found) != 1:
            raise InvalidInput(f"{len(found)} question sets have the name or id {question_set!r}. Give one set's id.")
        history = await connection.call("GET", f"{SETS}/{found[0]}/history")
    rows = [
        [
            f"{datetime.fromtimestamp(one['started_at'], UTC):%F %R}",
            one["campaign_id"][:12],
            *_scores(one),
            "; ".join([one["name"], *one["caveats"]]),
        ]
        for one in history["points"]
    ]
    if as_json or not rows:
        print(json.dumps(history) if as_json else "No campaign has run all of this set's questions yet.")
    else:
        _print_table(["Start (UTC)", "Campaign", "Score", "95% interval", "Scored", "Name"], rows)


def _coverage(scored: Json) -> str:
    return f"{scored['scored']}/{scored['attempts']}"


def _marked(score: float | None, overridden: int) -> str:
    return _number(score) + " (overridden)" * bool(overridden)


def _scores(scored: Json) -> list[str]:
    return [
        _marked(scored["mean_score"], scored["overridden"]),
        " to ".join(map(_number, scored["interval"] or [None])),
        _coverage(scored),
    ]


def _print_experiment(experiment: Json, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(experiment))
        return
    variants, grid = experiment["variants"], experiment["grid"]
    rows = [
        [
            str(one["rank"] or "-"),
            one["status"],
            one["campaign_id"][:12],
            *_scores(one),
            dollars(one["cost_per_attempt_usd"]) + " *" * (one["campaign_id"] in experiment["frontier"]),
            f"#{one['number']} {one['name']}",
        ]
        for one in variants
    ]
    _print_table(["Rank", "Status", "Campaign", "Score", "95% interval", "Scored", "Cost each", "Variant"], rows)
    print("A rank is 1 + the variants ahead by more than chance (Holm, 5%). * marks the efficient frontier.")
    for note in experiment["warnings"] + [
        f"#{one['number']}: {one['unranked']}" for one in variants if one["unranked"]
    ]:
        print(plain(note))
    print(f"\nThe {min(len(grid), _GRID_ROWS)} of {len(grid)} questions on which they differ most:")
    cells = [[row["question_id"], *map(_marked, row["scores"], row["overridden"])] for row in grid[:_GRID_ROWS]]
    _print_table(["Question", *(f"#{one['number']}" for one in variants)], cells)
