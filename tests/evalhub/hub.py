"""A bank with known scores for a model that answers 42: 1 on `battery`, and 0.5 on `polymer`."""

import json
from uuid import uuid4

import yaml

from tests.support.banks import question, write_question
from tests.support.processes import eventually

KEY = "the-stored-model-key"
JOBS = "/api/v1/evaluations/jobs"
BATTERY, POLYMER = ({"id": f"lab.domain.{name}", "provider_id": "lab"} for name in ("battery", "polymer"))
PROFILE = {
    "tags": ["wet"],
    "agent": {"evaluates": ["arithmetic"], "complements": ["another"]},
    "pass_criteria": {"threshold": 0.6},
    "benchmarks": {"domain.polymer": {"agent": {"result_interpretation": "Half is usual."}}},
    "collections": {
        "release": {
            "name": "Release",
            "pass_criteria": {"threshold": 0.8},
            "benchmarks": [{"id": "domain.battery", "weight": 3}, {"id": "domain.polymer"}],
        }
    },
}


def write_bank(folder):
    write_question(folder, question("cell", domain="battery"))
    write_question(folder, question("chain", domain="polymer"))
    write_question(
        folder, question("melt", {"value": ("numerical_range", {"value": 7, "tolerance": 0})}, domain="polymer")
    )
    (folder / "bank.yaml").write_text(yaml.safe_dump({"name": "The lab", "evalhub": PROFILE}))
    return folder


def submission(model="good", **fields):
    chosen = {} if "collection" in fields else {"benchmarks": [BATTERY]}
    return {"name": uuid4().hex, "model": {"name": model} if isinstance(model, str) else model} | chosen | fields


def submit(api, *arguments, **fields):
    return api.ok("POST", JOBS, json=submission(*arguments, **fields))["resource"]["id"]


def ended(api, job_id):
    eventually(lambda: api.ok("GET", f"{JOBS}/{job_id}")["status"]["state"] not in {"pending", "running"})
    return api.ok("GET", f"{JOBS}/{job_id}")


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def read(client, path):
    return json.loads((await client.read_resource(f"evalhub://{path}")).contents[0].text)
