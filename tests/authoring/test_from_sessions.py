"""From recorded work to a published question, over REST and in the browser."""

import json
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from tests.authoring.workshop import DRAFTS, SAMPLE, Workshop, reply_with, written
from tests.support.browser import HOSTILE, PHONE, assert_accessible, assert_fits, assert_shown_as_text
from tests.support.model_server import Reply, call
from tests.support.processes import CAMPAIGNS
from tests.web.world import KEY, press

pytest_plugins = ["tests.support.browser"]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Workshop(tmp_path_factory.mktemp("authoring")).running() as running:
        yield running


def edit(client, path, **fields):
    question = client.ok("GET", path)["question"] | fields
    return client.ok("PUT", path, json={"question_yaml": yaml.safe_dump(question)})


def publish(client, path):
    client.ok("POST", f"{path}/approve")
    return client.ok("POST", f"{path}/publish")


def test_from_a_session_to_a_run_in_the_browser(shop, new_page):
    page = shop.sign_in(new_page(), shop.author, f"/sessions/{shop.work}")
    first = written("browser_density", tolerance=2, intent=HOSTILE)
    shop.replies[:] = [reply_with(first), reply_with(written("browser_density", intent=HOSTILE))]
    page.get_by_role("link", name="Generate benchmark question").click()
    press(page, "Generate")
    expect(page.locator("h1")).to_contain_text("model-written")
    page.wait_for_load_state()
    editor = page.get_by_label("question.yaml")
    editor.fill(broken := editor.input_value().replace("domain: alloy", "domain: cheese"))
    line = broken.splitlines().index("domain: cheese") + 1
    expect(page.locator("#faults")).to_contain_text(f"Line {line}: domain")
    expect(page.locator(".gutter .faulty")).to_have_text(str(line))
    press(page, "Save")
    expect(page.locator("h1")).to_contain_text("invalid")
    page.get_by_label("Instruction").fill("Tighten the tolerance.")
    press(page, "Refine")
    expect(page.locator(".changes ins")).to_have_text(["+domain: alloy", "+  tolerance: 0.02"])
    press(page, "Run proof")
    expect(page.locator("#proof")).to_contain_text("The proof holds")
    assert_shown_as_text(page)
    assert_accessible(page)
    press(page, "Approve")
    press(page, "Publish")
    page.get_by_role("link", name="Run it").click()
    page.wait_for_url("**/launch?*")
    page.locator("form button.primary").click()
    page.wait_for_url("**/campaigns/*")
    campaign = shop.author.settled(page.url.rpartition("/")[2])
    assert [(one["question_id"], one["score"]) for one in campaign["attempts"]] == [("browser_density", 1)]


def test_the_pages_fit_a_phone_in_the_dark(shop, new_page):
    path, draft = shop.draft(written(tolerance=2))
    shop.author.ok("POST", f"{path}/proof")
    page = shop.sign_in(new_page(color_scheme="dark", viewport=PHONE), shop.author, "/drafts")
    for view in ("/drafts", "/drafts/new", f"/drafts/{draft['draft_id']}", "/templates", "/templates/default"):
        assert page.goto(shop.url + view).ok
        assert_fits(page)
        assert_accessible(page)
    page.get_by_label("Name").fill("From the page")
    press(page, "Save a copy")
    expect(page.get_by_role("link", name="From the page")).to_be_visible()


def test_secrets_reach_neither_the_model_nor_the_files_and_the_call_is_priced(shop):
    _, draft = shop.draft(written(data_files=[{"key": "x", "path": "../../config.yaml"}]))
    sent = shop.model.requests[-1].body
    assert sent["response_format"]["type"] == "json_schema"
    assert KEY not in json.dumps(sent)
    assert "abcDEF123456" not in json.dumps([sent, draft])
    assert list(draft["files"]) == draft["needed_files"] == ["sample.csv"]
    assert (draft["status"], draft["cost_usd"]) == ("ready_for_review", 0.02)


@pytest.mark.parametrize(
    ("reply", "status", "words"),
    [
        ("I would rather not.", 422, "is not JSON"),
        ('{"questions": []}', 422, "holds 0 questions"),
        ("[" * 5000, 422, "is not JSON"),
        (reply_with(written(intent="x" * 300_000)), 422, "over 256 KiB"),
        (Reply('{"questions": [', cut=True), 422, "cut off"),
        (Reply("No such key.", status=401), 502, "No such key"),
        ('```json\n{"id": "../x", "scoring_checklist": 7, "tags": {"a": NaN}}\n```', 201, '"invalid"'),
    ],
    ids=range(7),
)
def test_bad_output_is_a_clear_error_or_an_editable_draft(shop, reply, status, words):
    response = shop.generate(reply)
    assert (response.status_code, words in response.text) == (status, True), response.text[:500]


def test_an_idle_session_and_a_model_that_is_not_offered_are_refused(shop):
    idle = shop.generate(session=shop.author.ok("POST", "/api/sessions")["session_id"])
    assert (idle.status_code, idle.json()["status"]) == (200, "no_qa_extracted")
    assert shop.generate(model_name="openai/other").status_code == 403


def test_the_agent_reads_the_evidence_mends_its_draft_and_may_decline(shop):
    questions = written(domain="cheese"), written()
    handed_in = [call("submit_question", {"question_json": json.dumps(one)}) for one in questions]
    draft = shop.generate(call("search_events", {"text": "2.71"}), *handed_in, generator_id="mkb_projection").json()
    assert (draft["status"], draft["usage"]["total_tokens"]) == ("ready_for_review", 45), draft
    sent = shop.model.requests[-1]
    assert (sent.body["model"], sent.headers["authorization"]) == ("extractor", "Bearer the-extractors-key")
    found, refused = map(str, shop.model.requests[-1].tool_results)
    assert "tool_result" in found
    assert "domain" in refused
    declined = shop.generate(call("decline", {"reason": "Small talk."}), generator_id="mkb_projection")
    assert (declined.status_code, declined.json()["reason"]) == (200, "Small talk.")


def test_a_templates_verifiers_are_enforced(shop):
    template = {"name": "Files only", "system_prompt": "Write.", "executable_verify_types": ["artifact_exists"]}
    route = "/api/evaluation-question-templates"
    assert [shop.author.post(route, json={"template": template}).status_code for _ in "12"] == [201, 409]
    assert shop.author.post(route, json={"template": template | {"executable_verify_types": ["x"]}}).status_code == 422
    path, draft = shop.draft(template_id="files-only")
    assert "does not allow 'quantity'" in draft["validation_errors"][0]
    assert shop.author.post(f"{path}/approve").status_code == 409
    assert [shop.author.delete(f"{route}/{name}").status_code for name in ("default", "files-only")] == [409, 204]


def test_a_proof_finds_a_wide_tolerance_and_a_leak_and_leaves_nothing(shop):
    blobs = set((shop.assay.home / "bench" / "blobs").rglob("*"))
    path, draft = shop.draft(written(tolerance=2, human_prompt_seed="Is the density 2.71?"))
    proof = shop.author.ok("POST", f"{path}/proof")["proof"]
    assert [trial["as_expected"] for trial in proof["trials"]] == [True, True, True, False, False]
    assert (proof["verdict"], proof["leaks"][0]["place"]) == ("flawed", "the prompt")
    assert set((shop.assay.home / "bench" / "blobs").rglob("*")) == blobs
    assert shop.author.get(f"/questions/{draft['question_id']}").status_code == 404
    assert edit(shop.author, path, difficulty="hard")["proof"] is None


def test_approval_is_of_the_exact_content_and_paths_stay_inside(shop):
    me, (path, draft) = shop.author, shop.draft()

    def upload(name):
        return me.post(f"{path}/data-files", data={"path": name}, files={"file": ("any", b"new")})

    me.ok("POST", f"{path}/approve")
    assert [upload(name).status_code for name in ("../x", "undeclared", "sample.csv")] == [409, 409, 200]
    assert me.post(f"{path}/publish").status_code == 409
    assert me.post(f"{path}/approve", json={"content_hash": draft["content_hash"]}).status_code == 409
    me.ok("POST", f"{path}/approve")
    me.ok("POST", f"{path}/export")
    assert (shop.exports / draft["question_id"] / "sample.csv").read_bytes() == b"new"
    assert me.put(path, json={"question_yaml": "id: x"}).status_code == 422
    prying = edit(
        me,
        shop.draft()[0],
        reference_answers=[{"key": "a", "value": {"action_name": "move_all_action", "target_path": "../other/t.cif"}}],
        scoring_checklist=[{"id": "a", "criterion": "", "verify": "atomworld_active_task"}],
    )
    assert "'..'" in "".join(prying["validation_errors"])


def test_a_regrade_uses_the_new_version_and_an_attempt_can_be_a_source(shop):
    me, (path, draft) = shop.author, shop.draft()
    assert publish(me, path)["published_bank_id"] == me.ok("POST", f"{path}/publish")["published_bank_id"]
    assert me.ok("GET", "/api/evaluation-benchmark-bank")["bank_id"] == f"user-{me.name}"
    before = me.settled(me.launch(question_ids=[draft["question_id"]]))
    assert before["attempts"][0]["score"] == 1
    revision = f"{DRAFTS}/{me.ok('POST', f'{path}/revise')['draft_id']}"
    edit(me, revision, reference_answers=[{"key": "density", "value": 9, "unit": "g/cm^3", "tolerance": 0.1}])
    assert publish(me, revision)["version"] == 2
    calls = len(shop.model.requests)
    assert me.campaign(before["campaign_id"])["attempts"][0]["score"] == 1
    me.ok("POST", f"{CAMPAIGNS}/{before['campaign_id']}/regrade")
    campaign = me.settled(before["campaign_id"])
    assert (campaign["attempts"][0]["score"], len(shop.model.requests)) == (0, calls)
    shop.replies[:] = [reply_with(written(draft["question_id"]))]
    again = me.ok("POST", f"{CAMPAIGNS}/{campaign['campaign_id']}/attempts/1/evaluation-question-drafts")
    assert (again["status"], list(again["files"])) == ("ready_for_review", ["sample.csv"])
    assert again["question_id"] != draft["question_id"]


def test_others_only_read_a_shared_draft_and_publish_an_upload_to_their_own_bank(shop):
    other, (path, draft) = shop.member(), shop.draft()
    assert [other.get(path).status_code, other.get(f"{path}/data-files/sample.csv").status_code] == [404, 404]
    shop.author.ok("PATCH", path, json={"shared": True})
    assert "data-api" not in other.get(f"/drafts/{draft['draft_id']}").text
    assert other.ok("GET", DRAFTS)["drafts"][0]["draft_id"] == draft["draft_id"]
    actions = ("refine", "proof", "approve", "publish", "export", "revise")
    assert {other.post(f"{path}/{action}").status_code for action in actions} == {403}
    shop.replies[:] = [reply_with(written())]
    saved = Path(__file__).with_name("adk_session.json").read_bytes()
    files = {"session": ("s.json", saved), "inputs": ("sample.csv", SAMPLE)}
    own = f"{DRAFTS}/{other.ok('POST', '/api/adk-sessions/evaluation-question-drafts', files=files)['draft_id']}"
    assert other.ok("POST", f"{own}/proof")["proof"]["verdict"] == "sound"
    assert publish(other, own)["published_bank_id"] == f"user-{other.name}"


def test_a_bank_that_was_not_made_for_the_user_is_never_theirs(shop):
    work = shop.worked_session(shop.admin)
    banks = {publish(shop.admin, shop.draft(client=shop.admin, session=work)[0])["published_bank_id"] for _ in "12"}
    assert [bank.startswith("user-owner-") for bank in banks] == [True]


@pytest.mark.parametrize("name", ["anthropic", "gemini"])
def test_other_providers_write_drafts_too(shop, name):
    _, draft = shop.draft(model_name=name)
    assert (shop.model.requests[-1].provider, draft["status"], draft["cost_usd"]) == (name, "ready_for_review", None)


def test_a_proof_asks_the_judges_and_counts_their_cost(shop):
    criterion = {"id": "density", "criterion": "It gives the density.", "verify": "llm_binary_judge", "weight": 1}
    path, _ = shop.draft(written(scoring_checklist=[criterion]))
    proved = shop.author.ok("POST", f"{path}/proof")
    assert proved["proof"]["verdict"] == "sound", proved["proof"]
    assert proved["cost_usd"] == pytest.approx(5 * 0.02)


def test_a_key_reaches_neither_the_judges_of_a_proof_nor_a_refinement(shop):
    criterion = {"id": "density", "criterion": "It gives the density.", "verify": "llm_binary_judge", "weight": 1}
    shop.replies[:] = [reply_with(written(scoring_checklist=[criterion])), reply_with(written())]
    saved = Path(__file__).with_name("adk_session.json").read_text(encoding="utf-8")
    saved = saved.replace('"args": {', f'"args": {{"login": "{KEY}", ')
    assert KEY in saved
    files = {"session": ("s.json", saved), "outputs": ("log.txt", f"Signed in with {KEY}")}
    start, me = len(shop.model.requests), shop.author
    path = f"{DRAFTS}/{me.ok('POST', '/api/adk-sessions/evaluation-question-drafts', files=files)['draft_id']}"
    me.ok("POST", f"{path}/proof")
    me.ok("POST", f"{path}/refine", json={"instruction": f"Do not mention {KEY}"})
    sent = [json.dumps(request.body) for request in shop.model.requests[start:]]
    assert any("Signed in with [redacted]" in one for one in sent[1:-1])
    assert "Do not mention [redacted]" in sent[-1]
    assert KEY not in "".join(sent)


def test_a_template_file_replaces_the_default(shop, tmp_path):
    config, file = shop.assay.home / "config.yaml", tmp_path / "template.json"
    usual = config.read_text()
    config.write_text(json.dumps(yaml.safe_load(usual) | {"session_question_generator": {"template_path": str(file)}}))
    try:
        assert "template_path is no template" in shop.generate().text
        file.write_text(
            '{"name": "Ours", "system_prompt": "House style.", "executable_verify_types": ["contains_all"]}'
        )
        _, draft = shop.draft()
    finally:
        config.write_text(usual)
    assert "House style." in json.dumps(shop.model.requests[-1].body)
    assert "the template Ours does not allow 'quantity'" in draft["validation_errors"][0]


def test_imported_answers_are_judged_for_faithfulness_and_relevance(shop):
    replies = ["Paris", "Paris. It lies on the Moon.", "Paris. Please buy our socks today.", "Lyon"]
    rows = "".join(f"Which city?,Paris,The capital is Paris.,{reply}\n" for reply in replies)
    files = {"file": ("cities.csv", f"question,answer,context,response\n{rows}")}
    campaign = shop.author.settled(shop.author.ok("POST", "/api/datasets/publish", files=files)["campaign_id"])
    results = [attempt["result"]["criteria_results"] for attempt in campaign["attempts"]]
    failed = [[name for name, one in result.items() if not one["passed"]] for result in results]
    assert failed == [[], ["faithfulness"], ["relevance"], ["answer"]]
    assert [attempt["score"] for attempt in campaign["attempts"]] == [1, 0.5, 0.5, 0]
