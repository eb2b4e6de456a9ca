"""The benchmark server's pages in Chromium."""

import pytest
import yaml
from playwright.sync_api import expect

from tests.support.banks import question, write_question
from tests.support.browser import HOSTILE, PHONE, assert_accessible, assert_fits, assert_shown_as_text
from tests.support.processes import OPERATOR_TOKEN, BenchApi, bench_server
from tests.support.visitors import OPEN, PASSWORD, Visitor, answer, site_of

pytest_plugins = ["tests.support.browser"]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    root = tmp_path_factory.mktemp("browser")
    hostile = question("hostile", {HOSTILE: ("exact_match", {"value": HOSTILE})}, domain="alloy")
    write_question(root / "demo", {**hostile, "intent": HOSTILE, "human_prompt_seed": HOSTILE, "tags": [HOSTILE]})
    write_question(root / "demo", question("plain", tags=["dft"]), data={"input.csv": "1,2"})
    write_question(root / "demo", question("long_" * 30, domain="battery", tags=["dft", "x" * 150]))
    with bench_server(root / "store", root / "demo", flags=OPEN) as server:
        yield server


@pytest.fixture(scope="module")
def hostile_pages(bench):
    """Every page that shows text from a user, a question or an agent, as the operator reaches it."""
    run = answer(bench.operator, {"hostile": "no", "plain": "42", "long_" * 30: "42"}, model_name=HOSTILE)
    operator = Visitor(bench).with_token(OPERATOR_TOKEN)
    answer(operator.new_agent(HOSTILE), {"hostile": HOSTILE}, model_name="m" * 200)
    agent = f"/leaderboard/{operator.ok('GET', '/api/leaderboard')[0]['agent_id']}"
    pages = ["/", "/questions", "/questions/hostile", "/leaderboard", "/leaderboard?by=capability", "/tokens"]
    return [*pages, agent, f"{agent}/questions/hostile", f"/sessions/{run['session_id']}"]


def sign_in_with_token(page, token):
    page.get_by_label("API token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


@pytest.mark.parametrize(
    "look", [{"color_scheme": "light"}, {"color_scheme": "dark", "viewport": PHONE}], ids=["light", "dark phone"]
)
def test_every_page_is_accessible_and_fits_and_text_stays_text(bench, hostile_pages, new_page, look):
    def check(path):
        page.goto(path)
        page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
        assert_accessible(page)
        assert_fits(page)

    page = new_page(base_url=site_of(bench), **look)
    for path in ["/bench/docs", "/nothing", "/questions/plain", "/register", "/login"]:
        check(path)
    sign_in_with_token(page, OPERATOR_TOKEN)
    check("/upload")
    for path in hostile_pages:
        check(path)
        assert_shown_as_text(page)


def test_from_a_new_account_to_the_leaderboard_and_out(bench, new_page):
    page = new_page(base_url=site_of(bench))
    page.goto("/")
    page.get_by_role("link", name="Create an account").click()
    page.get_by_label("Username").fill("newcomer")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_label("Agent name").fill("first try")
    page.keyboard.press("Enter")
    agent = BenchApi(bench.url, page.locator("#new-token").inner_text())
    page.wait_for_load_state()
    assert_accessible(page)
    answer(agent, {"plain": "42"})

    page.get_by_role("link", name="Leaderboard").click()
    page.get_by_role("link", name="first try").click()
    page.get_by_role("link", name="plain").click()
    expect(page.get_by_text("1 of 1 criteria")).to_be_visible()

    page.get_by_role("link", name="Tokens").click()
    page.wait_for_url("**/tokens")
    page.get_by_role("button", name="Revoke first try").press("Enter")
    expect(page.get_by_role("button", name="Keep it")).to_be_focused()
    assert_accessible(page)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("revoked")).to_be_visible()
    assert agent.get("/sessions").status_code == 401

    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("link", name="Sign in").click()
    page.get_by_label("Username").fill("newcomer")
    page.get_by_label("Password").fill("not the one")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The username or the password is wrong.")
    expect(page.get_by_label("Username")).to_have_value("newcomer")


def test_finding_a_question_and_signing_in_to_read_it(bench, new_page):
    page = new_page(base_url=site_of(bench))
    page.goto("/questions")
    page.get_by_role("link", name="dft (2)").click()
    page.wait_for_url("**/questions?tags=dft")
    expect(page.get_by_role("status")).to_have_text("2 questions")
    page.get_by_label("Domain").select_option("agnostic")
    page.get_by_label("Search").press("Enter")
    expect(page.get_by_role("status")).to_have_text("1 question")
    expect(page.get_by_role("link", name="Remove dft")).to_be_visible()
    page.get_by_role("link", name="plain").click()
    page.get_by_role("link", name="Sign in to read the prompt").click()
    sign_in_with_token(page, OPERATOR_TOKEN)
    expect(page.get_by_text("what is six times seven?")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="input.csv").click()
    assert download.value.path().read_text() == "1,2"


def test_uploading_a_question(bench, new_page):
    def upload(**fields):
        source = yaml.safe_dump(question("uploaded", domain="polymer", **fields)).encode()
        page.get_by_label("question.yaml").set_input_files(
            {"name": "q.yaml", "mimeType": "text/yaml", "buffer": source}
        )
        page.get_by_role("button", name="Upload", exact=True).click()

    page = new_page(base_url=site_of(bench))
    page.goto("/upload")
    sign_in_with_token(page, OPERATOR_TOKEN)
    upload(difficulty="fiendish")
    expect(page.get_by_role("alert")).to_contain_text("difficulty")
    upload()
    expect(page.get_by_role("heading", name="Rubric")).to_be_visible()
