"""`assay regrade` and `assay override`."""

import json
from collections.abc import Iterator
from typing import Any

from assay_core.errors import InvalidInput
from assay_core.terminal import dollars, plain

Json = dict[str, Any]
_MAX_LINES = 50


async def regrade_campaign(
    campaign_id: str | None, cap: Json, *, preview: bool, ask_judges: bool, as_json: bool
) -> int:
    from assay_core.process import stop_requested
    from control_plane.cli import output
    from control_plane.cli.campaigns import _path, _until, follow, print_campaign
    from control_plane.cli.connection import connect, finish_guests
    from control_plane.home import Home

    if ask_judges and not preview:
        raise InvalidInput("--ask-judges goes with --preview. A regrade asks them anyway.")
    path = None if preview and not ask_judges else _path(campaign_id or _no_id(), "regrade")
    async with connect(Home.from_environment()) as connection:
        stop, done = stop_requested(), True
        if path:
            campaign = await connection.call("POST", path, json=cap | {"ask_judges_only": ask_judges})
            output.announce(campaign, connection.address)
            await follow(connection, campaign, stop)
            if stop.is_set() and connection.private:
                await connection.private.services.scheduler.close()
            if preview:
                campaign = await connection.call("GET", _path(campaign["campaign_id"], "progress"))
            else:
                campaign = await print_campaign(connection, campaign["campaign_id"], as_json=as_json)
                output.advise(campaign)
            done = campaign["regrade"]["state"] == "finished" and (preview or campaign["status"] == "completed")
            for line in _report(campaign):
                output.say(line)
        if preview and not stop.is_set():
            params = {"campaign": campaign_id} if campaign_id else {}
            found = await connection.call("GET", "/api/evaluations/regrade-preview", params=params)
            print(json.dumps(found) if as_json else "\n".join(map(plain, _preview_lines(found))))
        await _until(stop, finish_guests(connection))
    return 0 if done else 1


def _no_id() -> str:
    raise InvalidInput("Name the campaign to regrade. `assay regrade --preview` shows what would change in each.")


def _report(campaign: Json) -> Iterator[str]:
    regrade = campaign["regrade"]
    if regrade["state"] != "running" and not regrade["ask_judges_only"]:
        yield f"Attempts regraded: {regrade['regraded']}, of which {regrade['flipped']} flipped."
        yield from _new_runs(regrade)
    if regrade["state"] == "unfinished":
        yield f"The regrade is unfinished, and no score is lost. {regrade['error']}"
        yield f"To finish it: assay regrade {campaign['campaign_id']}"


def _new_runs(found: Json) -> Iterator[str]:
    for question_id, reason in found["needs_new_run"].items():
        yield f"{question_id} needs a new run, and keeps its grades. {reason}"


def _preview_lines(preview: Json) -> Iterator[str]:
    for campaign in preview["campaigns"]:
        shown = [change for change in campaign["changes"] if change["effect"] != "same_score"]
        lines = [*filter(None, [campaign["error"]]), *map(_change_line, shown[:_MAX_LINES]), *_new_runs(campaign)]
        if len(shown) > _MAX_LINES:
            lines.append(f"{len(shown) - _MAX_LINES:,} more are not listed. --json has them all.")
        yield f"{campaign['campaign_id'][:8]} {campaign['name']}{'' if lines else ': no score would change'}"
        yield from (f"  {line}" for line in lines)
    yield f"Attempts that would flip: {preview['flips']}. No score was changed."
    if preview["judge_calls"]:
        yield f"Judge calls needed: {preview['judge_calls']}, estimated cost {dollars(preview['judge_cost_usd'])}."
        yield "To pay for them now, and not again in the regrade: assay regrade ID --preview --ask-judges"


def _change_line(change: Json) -> str:
    before, after = ("?" if score is None else f"{score:.3f}" for score in (change["score"], change["new_score"]))
    effect = change["effect"].replace("_", " ")
    if change["effect"] == "flips":
        effect += " to passed" if change["new_passed"] else " to not passed"
    before += " (overridden)" if change["overridden"] else ""
    return f"{change['question_id']} #{change['repeat'] + 1}: {effect}, {before} -> {after} {change['note']}".rstrip()


async def override_criterion(campaign_id: str, attempt: int, request: Json, *, as_json: bool) -> None:
    from control_plane.cli.campaigns import _path
    from control_plane.cli.connection import call

    changed = await call("POST", _path(campaign_id, "attempts", str(attempt), "overrides"), json=request)
    mark = " (overridden)" if changed["overridden"] else ""
    print(
        json.dumps(changed) if as_json else plain(f"{changed['question_id']} now scores {changed['score']:.3f}{mark}.")
    )
