"""Accounts, tokens, the question browser and uploads, over HTTP."""

import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest
import yaml

from tests.support.banks import question, simple_bank, write_question
from tests.support.processes import OPERATOR_TOKEN, BenchApi, bench_server
from tests.support.visitors import OPEN, PASSWORD, Visitor, answer, token_of

SECRET = "8675309"
COOKIE = "mat_bench_session"


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    bank = simple_bank(root / "demo", 60)
    checks = {"value": ("numerical_range", {"value": int(SECRET), "tolerance": 0})}
    write_question(bank, question("secret", checks, domain="alloy", tags=["dft"]), data={"raw/in.csv": "1,2"})
    write_question(bank, question("odd id?#%", domain="polymer"))
    with bench_server(root / "store", bank, flags=OPEN) as server:
        yield server


@pytest.fixture
def stranger(bench):
    return Visitor(bench)


@pytest.fixture
def user(bench):
    return Visitor(bench).register()


def listed(page):
    return re.findall(r'<a href="/questions/([^"]+)"', page.text)


def test_an_account_signs_in_and_out(bench, user, stranger):
    assert user.ok("GET", "/api/auth/me") == {"username": user.username, "has_account": True}
    cookie = user.cookies[COOKIE]
    user.ok("POST", "/api/auth/logout")
    assert stranger.get("/api/auth/me", headers={"Cookie": f"{COOKIE}={cookie}"}).status_code == 401

    wrong, unknown = user.log_in(username=user.username, password="wrong"), user.log_in(username="x", password="wrong")
    assert (wrong.status_code, wrong.json()) == (401, unknown.json())
    signed_in = user.log_in(username=f" {user.username.upper()}", password=PASSWORD)
    assert {"HttpOnly", "SameSite=lax", "Max-Age=604800"} <= set(signed_in.headers["set-cookie"].split("; "))
    assert user.get("/tokens").status_code == 200


def test_the_operator_resets_a_password_while_the_server_runs(bench, user, mat_bench):
    agent, other = user.new_agent("kept"), Visitor(bench).with_token(OPERATOR_TOKEN)
    password = mat_bench("reset-password", user.username.upper(), "--store-dir", bench.store).out.strip()
    assert [visitor.get("/api/auth/me").status_code for visitor in (user, other)] == [401, 200]
    assert [user.log_in(username=user.username, password=one).status_code for one in (PASSWORD, password)] == [401, 200]
    assert agent.ok("GET", "/sessions") == []
    assert not mat_bench("reset-password", "nobody", "--store-dir", bench.store, fails="no account 'nobody'").out
    mat_bench("reset-password", user.username, fails="--store-dir")


def test_a_sign_in_expires(bench, user):
    with closing(sqlite3.connect(bench.store / "bench.db")) as db, db:
        db.execute("UPDATE sign_ins SET expires_at = expires_at - 7 * 86400")
    assert user.get("/api/auth/me").status_code == 401


def test_no_secret_is_stored_in_clear(bench, user):
    secrets = [PASSWORD, user.cookies[COOKIE], token_of(user.new_agent("agent"))]
    stored = b"".join(path.read_bytes() for path in bench.store.rglob("*") if path.is_file())
    assert b"$argon2id$" in stored
    assert not [secret for secret in secrets if secret.encode() in stored]


@pytest.mark.parametrize(
    ("username", "password", "status", "cause"),
    [("fine", "12345", 400, "password"), ("a b", PASSWORD, 400, "username"), ("Operator", PASSWORD, 409, "taken")],
)
def test_a_bad_registration_says_why(stranger, username, password, status, cause):
    credentials = {"username": username, "password": password}
    refusal = stranger.post("/api/auth/register", json=credentials)
    assert (refusal.status_code, cause in refusal.json()["detail"]) == (status, True)
    assert refusal.json()["detail"] in stranger.post("/register", data=credentials).text


def test_a_username_is_taken_whatever_its_case(user, stranger):
    credentials = {"username": user.username.upper(), "password": "another one"}
    assert stranger.post("/api/auth/register", json=credentials).status_code == 409


def test_guesses_are_throttled_even_when_sent_at_once(bench, user, stranger):
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda n: stranger.log_in(username=user.username, password=f"guess {n}"), range(8))
        assert sorted(reply.status_code for reply in replies) == [401] * 5 + [429] * 3
    assert stranger.post("/login", data={"username": user.username, "password": PASSWORD}).status_code == 429
    assert user.log_in(username=user.username, password=PASSWORD).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}],
    ids=["another port", "opaque origin", "fetch metadata"],
)
def test_another_site_can_change_nothing(user, headers):
    paths = ["/login", "/register", "/logout", "/tokens", "/upload", "/tokens/x/revoke", "/api/auth/logout"]
    assert {user.post(path, data={"agent_name": "forged"}, headers=headers).status_code for path in paths} == {403}
    assert user.ok("GET", "/api/tokens") == []
    own = {"Origin": str(user.base_url).rstrip("/")}
    assert user.post("/tokens", data={"agent_name": "mine"}, headers=own).status_code == 200


@pytest.mark.parametrize("target", ["//other.invalid", "/\\other.invalid", "/\t/other.invalid", "http://other.invalid"])
def test_signing_in_never_leads_off_the_site(stranger, target):
    reply = stranger.post("/login", params={"next": target}, data={"token": OPERATOR_TOKEN})
    assert reply.headers["location"] == "/tokens"


def test_a_token_is_shown_once_and_can_be_revoked(bench, user):
    token = re.search("[0-9a-f]{64}", user.post("/tokens", data={"agent_name": "mine"}).text)[0]
    agent, browser = BenchApi(bench.url, token), Visitor(bench).with_token(token)
    assert agent.ok("GET", "/sessions") == []
    assert token not in user.get("/tokens").text + user.get("/api/tokens").text
    assert user.post("/api/tokens", json={"agent_name": "mine"}).status_code == 409

    [listed] = user.ok("GET", "/api/tokens")
    assert Visitor(bench).register().delete(f"/api/tokens/{listed['token_id']}").status_code == 404
    user.ok("DELETE", f"/api/tokens/{listed['token_id']}")
    assert agent.get("/sessions").status_code == browser.get("/api/auth/me").status_code == 401
    assert browser.log_in(token=token).status_code == 401
    assert user.new_agent("mine").ok("GET", "/sessions") == []


def test_a_token_opens_no_more_of_its_account_than_itself(bench, user):
    first, second = user.new_agent("first"), user.new_agent("second")
    runs = [answer(agent, {"q0": "42"}) for agent in (first, second)]
    assert [session["agent_name"] for session in user.ok("GET", "/api/sessions")] == ["second", "first"]

    holder = Visitor(bench).with_token(token_of(first))
    assert [token["agent_name"] for token in holder.ok("GET", "/api/tokens")] == ["first"]
    assert [holder.get(f"/sessions/{run['session_id']}").status_code for run in runs] == [200, 404]
    assert holder.post("/api/tokens", json={"agent_name": "more"}).status_code == 403


def test_only_the_operator_issues_trusted_tokens(bench, user):
    request = {"agent_name": "timed", "trusted": True}
    assert user.post("/api/tokens", json=request).status_code == 403
    operator = Visitor(bench).with_token(OPERATOR_TOKEN)
    assert operator.ok("POST", "/api/tokens", json=request)["trusted"]
    assert operator.delete("/api/tokens/operator").status_code == 403


def test_accounts_are_no_way_round_closed_registration(tmp_path):
    bank = simple_bank(tmp_path / "bank")
    with bench_server(tmp_path / "store", bank, flags=OPEN) as bench:
        old = Visitor(bench).register()
        token = token_of(bench.new_user())
    with bench_server(tmp_path / "store", bank, flags=()) as bench:
        visitor, credentials = Visitor(bench), {"username": "late", "password": PASSWORD}
        assert visitor.post("/api/auth/register", json=credentials).status_code == 403
        assert visitor.post("/register", data=credentials).status_code == 403
        for proof in [{"username": old.username, "password": PASSWORD}, {"token": token}]:
            assert visitor.log_in(**proof).status_code == 200
            assert visitor.ok("GET", "/api/questions/q0")["prompt"]
            assert visitor.post("/api/tokens", json={"agent_name": "new"}).status_code == 403
            assert visitor.post("/tokens", data={"agent_name": "new"}).status_code == 403
        assert "--allow-bank-management" in upload(visitor, question("late")).json()["detail"]
        assert visitor.with_token(OPERATOR_TOKEN).new_agent("invited").ok("GET", "/sessions") == []


def test_a_prompt_needs_a_sign_in_and_a_rubric_its_owner(bench, stranger, user):
    owner = Visitor(bench).with_token(OPERATOR_TOKEN)
    for path in ["/questions/secret", "/api/questions/secret"]:
        pages = [visitor.get(path).text for visitor in (stranger, user, owner)]
        assert ["The intent of secret" in page for page in pages] == [True, True, True]
        assert ["six times seven" in page for page in pages] == [False, True, True]
        assert [SECRET in page or "Criterion value" in page for page in pages] == [False, False, True]


def test_the_browser_searches_filters_and_pages(stranger):
    def browse(**query):
        return listed(stranger.get("/questions", params=query))

    first, second = browse(q="INTENT OF Q", domain=""), browse(q="INTENT OF Q", page=2)
    assert (len(first), first + second) == (50, sorted(f"q{number}" for number in range(60)))
    assert 'href="/questions?q=INTENT+OF+Q&amp;page=2"' in stranger.get("/questions?q=INTENT+OF+Q").text
    assert browse(domain="alloy") == browse(tags="dft") == ["secret"]
    assert browse(domain="unheard of") == browse(page=9) == []
    assert "The intent of odd id?#%" in stranger.get(f"/questions/{browse(domain='polymer')[0]}").text
    assert [found["id"] for found in stranger.ok("GET", "/api/questions", params={"domain": "alloy"})] == ["secret"]


def upload(visitor, document, *files, field="file"):
    text = document if isinstance(document, str) else yaml.safe_dump(document)
    return visitor.post("/api/questions/upload", files=[(field, ("mine.yaml", text)), *(("data", f) for f in files)])


def test_an_upload_goes_to_a_bank_of_the_users_own(bench, user, stranger):
    document = question("uploaded", data_files=[{"key": "table", "path": "raw/table.csv"}])
    assert upload(stranger, document, ("table.csv", "1,2")).status_code == 401
    published = upload(user, document, ("table.csv", "1,2"))
    assert published.status_code == 201
    bank_id = published.json()["bank_id"]
    assert upload(user, question("uploaded_too"), field="question").json()["bank_id"] == bank_id
    assert upload(stranger.register(), question("uploaded_by_another")).json()["bank_id"] != bank_id

    bank = bench.anonymous.ok("GET", f"/question-banks/{bank_id}")
    assert (bank["source"], bank["question_ids"]) == ("custom", ["uploaded", "uploaded_too"])
    assert bench.anonymous.get("/questions/uploaded/data/raw/table.csv").text == "1,2"
    assert user.ok("GET", "/api/questions/uploaded")["reference_answers"][0]["value"] == 42
    assert stranger.ok("GET", "/api/questions/uploaded")["reference_answers"] is None


@pytest.mark.parametrize(
    ("document", "status", "cause"),
    [
        ("id: a\n  b: [", 400, "line 2"),
        ("- a list", 422, "mapping"),
        (question("../out"), 400, "id"),
        (question("q0"), 400, "in use"),
        (question("escapes", data_files=[{"key": "k", "path": "../../x"}]), 400, "relative"),
        (question("lacking", data_files=[{"key": "k", "path": "x.csv"}]), 400, "x.csv"),
    ],
)
def test_a_bad_upload_says_why(bench, document, status, cause):
    refusal = upload(Visitor(bench).with_token(OPERATOR_TOKEN), document)
    assert (refusal.status_code, cause in refusal.json()["detail"]) == (status, True)


def test_the_originals_page_names_redirect(user):
    for name in ["index", "questions", "leaderboard", "tokens", "login", "register"]:
        page = user.get(f"/static/{name}.html", follow_redirects=True)
        assert (page.status_code, page.url.path) == (200, f"/{name}".replace("index", ""))


def test_errors_are_pages_for_people_and_json_for_programs(stranger):
    for path, status in {"/nothing": 404, "/static/x.html": 404, "/questions/x": 404, "/questions?page=0": 422}.items():
        page = stranger.get(path)
        assert (page.status_code, page.headers["content-type"]) == (status, "text/html; charset=utf-8")
    for path in ["/api/nothing", "/api/questions/x", "/bench/nothing", "/api/leaderboard?bank_id=x"]:
        assert (stranger.get(path).status_code, list(stranger.get(path).json())) == (404, ["detail"])
    assert stranger.get("/tokens").headers["location"] == "/login?next=%2Ftokens"


def test_the_reference_has_every_route_and_loads_nothing_from_elsewhere(stranger):
    page, paths = stranger.get("/bench/docs"), stranger.ok("GET", "/bench/openapi.json")["paths"]
    assert set(re.findall(r'<code class="grow">(.*?)<', page.text)) == set(paths)
    assert all(link.startswith(("/", "#")) for link in re.findall(r'(?:href|src)="(.*?)"', page.text))
    assert "default-src 'self'" in page.headers["content-security-policy"]


@pytest.mark.parametrize("text", ["\ud800", "\0", "İ" * 300, 5, None, ["a"]], ids=lambda text: ascii(text)[:12])
def test_odd_input_is_no_server_error(bench, text):
    visitor = Visitor(bench).with_token(OPERATOR_TOKEN)
    for field in ["username", "password", "token", "agent_name"]:
        body = json.dumps({"username": visitor.username, "password": "", field: text})
        for path in ["/api/auth/register", "/api/auth/login", "/api/tokens"]:
            assert visitor.post(path, content=body, headers={"Content-Type": "application/json"}).status_code < 500
    piece = quote(str(text), errors="surrogatepass")
    for path in [
        "/questions/",
        "/questions?tags=",
        "/leaderboard/",
        "/leaderboard?bank_id=",
        "/sessions/",
        "/login?next=",
    ]:
        assert visitor.get(path + piece).status_code < 500
    for path in ["/login", "/register", "/tokens", "/upload"]:
        assert visitor.post(path, files={"token": piece, "agent_name": piece, "password": piece}).status_code < 500
