"""The official client against /mcp, `assay mcp` and EvalHub's own MCP server."""

import asyncio
import json
import sys
import threading
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp_types import ResourceTemplateReference

from control_plane.address import Address, try_lock
from control_plane.home import Home
from tests.evalhub.hub import BATTERY, POLYMER, call, ended, read, submission, submit
from tests.support.model_server import ModelServer
from tests.support.processes import BIN, Api, clean_environment, eventually

pytestmark = pytest.mark.slow

VERSIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}
# `assay mcp`, for a client that counts as silent at once and not after a minute.
HASTY = "import asyncio, control_plane.mcp.stdio as relay; relay._LINGER_SECONDS = 0; asyncio.run(relay.serve_stdio())"


@asynccontextmanager
async def over_http(api, mode="auto"):
    headers = {"Authorization": api.headers["authorization"], "x-tenant": "owner"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
        Client(streamable_http_client(str(api.base_url.join("/mcp")), http_client=http), mode=mode) as client,
    ):
        yield client


def over_stdio(assay, mode="auto", command=(str(BIN / "assay"), "mcp")):
    environment = clean_environment(**assay.variables)
    return Client(StdioServerParameters(command=command[0], args=list(command[1:]), env=environment), mode=mode)


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def discover_submit_poll_read_and_cancel(client, hub):
    [found] = (await call(client, "discover_providers", target_type="agent", evaluates=["arithmetic", "battery"]))[
        "providers"
    ]
    assert (found["id"], found["title"]) == ("lab", "The lab")
    assert not (await call(client, "discover_providers", evaluates=["arithmetic", "poetry"]))["providers"]

    model = {"name": "good-1", "url": hub.good.url(), "auth": {"secret_ref": "good"}}
    job_id = (await call(client, "submit_evaluation", **submission(model, benchmarks=[POLYMER])))["job_id"]
    while (status := await call(client, "get_job_status", job_id=job_id))["state"] in {"pending", "running"}:
        await asyncio.sleep(0.2)
    assert (status["state"], status["progress_percent"]) == ("completed", 100)
    assert status["benchmarks"][0]["result_interpretation"] == "Half is usual."
    assert status["benchmarks"][0]["complements"] == ["another"]
    assert (await read(client, f"jobs/{job_id}"))["results"]["benchmarks"][0]["metrics"]["mean_score"] == 0.5
    assert [one["id"] for one in await read(client, "benchmarks?label=wet&label=battery")] == [BATTERY["id"]]
    with pytest.raises(MCPError) as unknown:
        await read(client, "jobs/none")
    assert unknown.value.code == -32602

    stuck = await call(client, "submit_evaluation", **submission({"name": "stuck", "url": hub.stuck.url()}))
    await call(client, "cancel_job", job_id=stuck["job_id"])
    assert (await call(client, "get_job_status", job_id=stuck["job_id"]))["state"] == "cancelled"


@pytest.mark.parametrize("mode", VERSIONS)
@pytest.mark.parametrize("transport", ["http", "stdio"])
async def test_both_transports_in_both_versions(hub, transport, mode):
    async with over_http(hub.api, mode) if transport == "http" else over_stdio(hub.assay, mode) as client:
        assert client.protocol_version == VERSIONS[mode]
        await discover_submit_poll_read_and_cancel(client, hub)
        assert all(tool.annotations and tool.output_schema for tool in (await client.list_tools()).tools)
        assert len((await client.list_resources()).resources) == 5
        assert len((await client.list_prompts()).prompts) == 3
        assert (
            "each class"
            in (await client.get_prompt("edd_workflow", {"application_type": "classifier"})).messages[0].content.text
        )
        with pytest.raises(MCPError, match="two ids"):
            await client.get_prompt("compare_runs", {"job_ids": "one"})
        templates = {one.uri_template for one in (await client.list_resource_templates()).resource_templates}
        assert "evalhub://collections/{id}" in templates

        reference = ResourceTemplateReference(uri="evalhub://collections/{id}")
        assert (await client.complete(reference, {"name": "id", "value": "lab.r"})).completion.values == ["lab.release"]
        assert len(await read(client, "jobs?status=completed&limit=1")) == 1
        assert (await read(client, "server/version"))["mcp_library"] == "mcp"


async def test_evalhubs_own_server_works_on_our_rest_api(hub, tmp_path):
    variables = clean_environment(
        HOME=tmp_path, EVALHUB_BASE_URL=hub.url, EVALHUB_TOKEN=hub.token, EVALHUB_TENANT="any"
    )
    async with Client(StdioServerParameters(command=str(BIN / "evalhub-mcp"), env=variables, cwd=tmp_path)) as client:
        await discover_submit_poll_read_and_cancel(client, hub)


async def test_from_a_score_to_its_cause(hub):
    jobs = [submit(hub.api, model, benchmarks=[POLYMER], name=f"{model} study") for model in ("noop", "good")]
    before, after = (ended(hub.api, job)["status"]["benchmarks"][0]["campaign_id"] for job in jobs)
    async with over_http(hub.api) as client:
        [listed] = (await call(client, "list_campaigns", query="good study"))["campaigns"]
        assert (listed["campaign_id"], listed["mean_score"]) == (after, 0.5)
        [wrong] = (await call(client, "get_results", campaign_id=after, verdict="wrong"))["attempts"]
        assert (wrong["question_id"], wrong["failed_criteria"][0]["criterion_id"]) == ("melt", "value")
        transcript = await call(client, "read_transcript", campaign_id=after, attempt_id=wrong["attempt_id"])
        assert any(one["kind"] == "tool_result" and "looked" in one["text"] for one in transcript["events"])
        compared = await call(client, "compare_campaigns", baseline=before, candidate=after)
        assert (compared["difference"], compared["gained"]) == (0.5, ["chain"]) and compared["verdict"]
        report = await call(client, "make_report", campaign_id=after)
        assert "| polymer | 0.500 | 2 of 2 |" in report["markdown"]
        assert "melt" in hub.api.get(report["download_url"]).text
        page = await call(client, "search_questions", provider_id="lab", limit=2)
        assert (page["total"], page["next_offset"], len(page["questions"])) == (3, 2, 2)
        assert (await call(client, "retry_campaign", campaign_id=after))["status"] == "completed"
        await call(client, "regrade_campaign", campaign_id=after)
        assert hub.api.settled(after)["regrade"]
        misspelt = submission(benchmarks=[BATTERY | {"id": "lab.domain.batery"}])
        assert "Did you mean lab.domain.battery?" in await refusal(client, "submit_evaluation", **misspelt)
    # The member says that its tenant is the owner.
    async with over_http(hub.member) as client:
        assert "no campaign" in await refusal(client, "get_results", campaign_id=after)
        assert "no job" in await refusal(client, "cancel_job", job_id=jobs[0])


async def test_importing_and_drafting_publish_nothing(hub):
    table = {"file_name": "gaps.csv", "content": "question,answer\nThe gap of Si in eV?,1.12\nOf Ge?,0.67\n"}
    passage = "The band gap of silicon is 1.12 eV at room temperature."
    written = {"questions": [{"question": "What is the band gap of silicon?", "answer": "1.12 eV", "quote": passage}]}
    async with over_http(hub.member) as client:
        before = (await call(client, "search_questions"))["total"]
        preview = await call(client, "import_dataset", **table)
        assert (preview["report"]["questions"], preview["drafts"]) == (2, 0)
        kept = await call(client, "import_dataset", **table, keep_as_drafts=True)
        page = hub.member.get(kept["review_url"], headers={"Cookie": f"assay_session={hub.member_token}"})
        assert kept["drafts"] == 2 and "gaps-" in page.text
        script, hub.good.script = hub.good.script, [json.dumps(written)]
        try:
            batch = await call(
                client, "draft_questions", file_name="si.md", content=passage, count=1, model_name="good"
            )
            batch = await call(client, "get_drafts", batch_id=batch["batch_id"], wait_seconds=50)
        finally:
            hub.good.script = script
        assert (batch["status"], [one["quote"] for one in batch["drafts"]]) == ("completed", [passage]), batch
        assert (await call(client, "search_questions"))["total"] == before


def test_mcp_needs_a_bearer_token_and_health_does_not(hub):
    for headers in ({"x-tenant": "owner"}, {"Authorization": "Bearer wrong"}, {"Cookie": f"assay_session={hub.token}"}):
        assert Api(hub.url).post("/mcp", json={}, headers=headers).status_code == 401
    assert Api(hub.url).ok("GET", "/health") == {"status": "ok"}


async def test_a_job_outlives_its_client_and_a_silent_one_keeps_no_private_control_plane(assay):
    left, home = threading.Event(), Home(assay.home)
    one = {"id": "starter_bank.all", "provider_id": "starter_bank", "parameters": {"num_examples": 1}}

    def is_free():
        with try_lock(home) as free:
            return free

    with ModelServer(lambda _: left.wait() and "I do not know.") as model:
        async with over_stdio(assay, command=[sys.executable, "-c", HASTY]) as silent:
            try:
                async with over_stdio(assay) as client:
                    job = submission({"name": "m", "url": model.url()}, benchmarks=[one])
                    await call(client, "submit_evaluation", **job)
                assert Address.read(home)
                assert (await call(silent, "list_campaigns"))["total"] == 1
            finally:
                left.set()
            await asyncio.to_thread(eventually, is_free)
    assert [one["status"] for one in assay.json("list")["campaigns"]] == ["completed"]


async def test_a_campaign_paused_at_its_cap_goes_on_with_a_higher_one(hub):
    job_id = submit(hub.api, "dear", benchmarks=[BATTERY | {"parameters": {"max_cost_usd": 0.001}}])
    async with over_http(hub.api) as client:
        while "Paused" not in (status := await call(client, "get_job_status", job_id=job_id))["message"]:
            assert status["state"] in {"pending", "running"}, status
            await asyncio.sleep(0.1)
        await call(client, "retry_campaign", campaign_id=status["benchmarks"][0]["campaign_id"], max_cost_usd=1)
        status = await call(client, "get_job_status", job_id=job_id, wait_seconds=50)
    assert (status["state"], status["results"]["test"]["score"]) == ("completed", 1)


async def test_long_lists_come_in_pages_that_fit_a_context(hub):
    job_id = submit(hub.api, "stuck", benchmarks=[BATTERY] * 60)
    async with over_http(hub.api) as client:
        await call(client, "cancel_job", job_id=job_id)
        seen, offset = [], 0
        while offset is not None:
            page = await call(client, "get_job_status", job_id=job_id, offset=offset)
            assert len(json.dumps(page["benchmarks"], separators=",:")) < 20_100
            seen, offset = [*seen, *(one["benchmark_index"] for one in page["benchmarks"])], page["next_offset"]
        assert seen == list(range(60))
        found = await call(client, "search_benchmarks", query="LAB poly", labels=["wet"])
        assert [(one["id"], one["dataset_size"]) for one in found["benchmarks"]] == [(POLYMER["id"], 2)]
