"""The examples of docs/own-agents.md, and what a campaign keeps of an agent, on one real server."""

import json
import re
import shlex
import subprocess
import sys

import pytest
import yaml
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from control_plane.attempt.agents.choice import FORMS
from tests.own_agents.test_gateway import CLIENT
from tests.own_agents.test_kinds import make_environment
from tests.support.banks import question, write_question
from tests.support.browser import PHONE
from tests.support.model_server import ModelServer, call
from tests.support.processes import CAMPAIGNS, CHECKOUT, Api, Assay, ControlPlaneApi

pytest_plugins = ["tests.support.browser"]

DOC = (CHECKOUT / "docs/own-agents.md").read_text()
BLOCKS = re.findall(r"```\w+\n(.*?)```", DOC, re.DOTALL)
COMMANDS = [shlex.split(block)[1:] for block in BLOCKS if block.startswith("assay run")]
TOKEN = "a-database-password"
ROUTED = [call("transfer_to_agent", {"agent_name": "calculator"}), call("multiply", {"a": 6, "b": 7}), "It is 42."]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    root = tmp_path_factory.mktemp("lab")
    for block in BLOCKS:
        if name := re.search(r"^# (\S+\.(py|sh))$", block, re.MULTILINE):
            (root / name[1]).parent.mkdir(exist_ok=True)
            (root / name[1]).write_text(block)
            (root / name[1]).chmod(0o700)
    [routing] = yaml.safe_load(next(block for block in BLOCKS if "key: routing" in block))
    write_question(root / "bank", question("routed", {routing.pop("key"): ("tool_args_match", routing)}))
    write_question(root / "bank", question("plain"))
    (root / "leaky").mkdir()
    (root / "leaky/main.py").write_text("import os\nprint(42, os.environ['DB_TOKEN'], os.environ['MODE'])")
    (root / "leaky/.env").write_text(
        f"DB_TOKEN={TOKEN}\nMODE=thorough\nOPENAI_API_KEY=my-own-real-key\n"
        "HEADER=Bearer my-own-real-key\nGEMINI_API_KEY=fast\nPACE=fast"
    )
    assay = Assay(root / "home")
    assay.home.mkdir()
    settings = {
        "agents": {"leaky": {"agent": f"cmd:python {root}/leaky/main.py", "folder": f"{root}/leaky"}},
        "prices": {"openai/gpt-5": {"input": 1000, "output": 1000}},
        "workers": 1,
    }
    (assay.home / "config.yaml").write_text(yaml.safe_dump(settings))
    with ModelServer(["42"]) as model, assay.serve("--bank", root / "bank", OPENAI_BASE_URL=model.url()) as server:
        server.model, server.root = model, root
        yield server


def run_example(lab, monkeypatch, number, script, questions):
    monkeypatch.chdir(lab.root)
    lab.model.script = script
    return lab.assay.json(*COMMANDS[number], "--questions", questions)


def test_the_adk_example_is_graded_on_its_routing(lab, monkeypatch):
    campaign = run_example(lab, monkeypatch, 0, lambda request: ROUTED[_step(request)], "routed,plain")
    assert campaign["result_summary"]["passed"] == 2
    assert campaign["result_summary"]["cost_usd"] == pytest.approx(6 * 0.015)
    ran = campaign["provenance"]
    assert (ran["agent"], ran["model"], ran["isolated"]) == (f"adk:{lab.root}/lab", "openai/gpt-5", True)
    assert "google-adk" in ran["packages"]
    log = lab.assay.home / "evaluations" / campaign["campaign_id"]
    events = map(json.loads, next(log.glob("*/events.jsonl")).read_text().splitlines())
    assert [event["author"] for event in events if event["kind"] == "tool_call"] == ["router", "calculator"]
    assert ran["code_sha256"][:16] in lab.api.get(f"/campaigns/{campaign['campaign_id']}").text


def _step(request):
    if "multiply" not in str(request.body["tools"]):
        return 0
    return 2 if request.messages[-1]["role"] == "tool" else 1


@pytest.mark.parametrize(("number", "tokens"), [(1, 15), (2, 0)])
def test_the_command_examples_pass(lab, monkeypatch, number, tokens):
    summary = run_example(lab, monkeypatch, number, ["42"], "plain")["result_summary"]
    assert (summary["passed"], summary["usage"]["total_tokens"]) == (1, tokens)


def sign_up(lab, name, **more):
    account = {"name": name, "password": "a long enough password"}
    lab.api.ok("POST", "/api/users", json=account | more)
    browser = Api(lab.url, Origin=lab.url)
    assert browser.post("/login", data=account).status_code == 303
    return browser, ControlPlaneApi(lab.url, browser.ok("POST", "/api/tokens", json={})["token"])


def test_a_demoted_admin_cannot_run_what_only_an_admin_may(lab):
    _, former = sign_up(lab, "former", admin=True)
    plain = {"question_ids": ["plain"], "agent": "noop"}
    wishes = [{"agent": "cmd:true"}, {"network": True}, {"unconfined": True}, {"banks": [str(lab.root / "bank")]}]
    wishes += [{"agent": "leaky", "agent_folder": str(lab.root)}, {"agent": "adk", "model_name": "openai/dear"}]
    drafts = [former.ok("POST", CAMPAIGNS, json=plain | wish)["campaign_id"] for wish in [{"agent": "leaky"}, *wishes]]
    paused = former.settled(former.launch(**plain | {"agent": "cmd:no-such-program"}))
    assert (paused["status"], paused["result_summary"]["scored"]) == ("paused", 0)
    assert "no executable program no-such-program" in paused["error"]
    lab.api.ok("PATCH", "/api/users/former", json={"admin": False})
    for path in [
        *(f"{one}/start" for one in drafts[1:]),
        *(f"{paused['campaign_id']}/{how}" for how in ("resume", "retry")),
    ]:
        refusal = former.post(f"{CAMPAIGNS}/{path}", json={})
        assert (refusal.status_code, "Only an admin" in refusal.text) == (403, True), path
    former.ok("POST", f"{CAMPAIGNS}/{drafts[0]}/start", json={})
    assert former.settled(drafts[0])["status"] == "completed"


def test_listing_campaigns_loads_no_models():
    program = "import sys, control_plane.cli.campaigns; print({'pydantic', 'control_plane.attempt'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_command_keeps_the_environment_of_its_python(lab, monkeypatch):
    make_environment(lab.root / "env")
    (lab.root / "uses.py").write_text("import only_mine\nprint(only_mine.ANSWER)")
    monkeypatch.chdir(lab.root)
    campaign = lab.assay.json("run", "--agent", "cmd:./env/bin/python ./uses.py", "--questions", "plain")
    assert campaign["attempts"][0]["answer"] == "42"
    assert campaign["provenance"]["packages"]["only_mine"] == "1.2"


def test_anyone_runs_a_named_agent_and_its_secrets_reach_no_record(lab):
    browser, guest = sign_up(lab, "guest")
    assert ">leaky</option>" in (form := browser.get("/launch").text)
    assert "Your command" not in form
    for refused in ({"agent": "cmd:true"}, {"agent": "adk:/srv"}, {"agent": "leaky", "agent_folder": "/srv"}):
        assert guest.post(CAMPAIGNS, json={"question_ids": ["plain"], **refused}).status_code == 403
    assert FORMS in guest.post(CAMPAIGNS, json={"question_ids": ["plain"], "agent": "nobody"}).text
    campaign = guest.settled(guest.launch(agent="leaky", question_ids=["plain"]))
    assert campaign["attempts"][0]["answer"] == "42 [API key] thorough"
    assert campaign["provenance"]["variables"] == ["DB_TOKEN", "MODE", "PACE"]
    assert not lab.assay.files_holding(TOKEN) + lab.assay.files_holding("my-own-real-key")


def test_the_cap_pauses_it_and_an_edit_meanwhile_changes_nothing(lab):
    lab.model.script = ["Fine."]
    program = lab.root / "twice.py"
    program.write_text(CLIENT + "chat().read()\nchat().read()\nprint(42)")
    request = {"agent": f"cmd:python {program}", "model_name": "openai/gpt-5", "question_ids": ["plain"]}
    before = len(lab.model.requests)
    paused = lab.api.settled(campaign_id := lab.api.launch(**request, max_cost_usd=0.01))
    assert (paused["status"], len(lab.model.requests) - before) == ("paused", 1)
    program.write_text("print(41)")
    lab.api.ok("POST", f"{CAMPAIGNS}/{campaign_id}/resume", json={"max_cost_usd": None})
    assert lab.api.settled(campaign_id)["attempts"][0]["answer"] == "42"
    edited = lab.api.settled(lab.api.launch(**request))
    assert edited["attempts"][0]["answer"] == "41"
    assert edited["provenance"]["code_sha256"] != paused["provenance"]["code_sha256"]


@pytest.mark.slow
def test_the_launch_form_starts_a_command(lab, new_page):
    page = new_page(viewport=PHONE)
    page.goto(lab.link)
    page.goto(f"{lab.url}/launch?question=plain")
    expect(page.locator(".outcome + div #forecast")).to_have_text("Name a model to see a forecast.")
    page.get_by_label("Agent", exact=True).select_option("remote:")
    assert page.locator("#not-isolated").is_visible()
    assert not page.locator("#with-model").is_visible()
    page.get_by_label("Agent", exact=True).select_option("cmd:")
    page.get_by_label("Folder, command or URL").fill("echo 42")
    expect(page.locator("#forecast")).to_contain_text("no history of cmd")
    assert not Axe().run(page).violations_count
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_role("button", name="Create and start").click()
    page.wait_for_url("**/campaigns/*")
    campaign = lab.api.settled(page.url.rpartition("/")[2])
    assert (campaign["configuration"]["agent"], campaign["result_summary"]["passed"]) == ("cmd:echo 42", 1)
