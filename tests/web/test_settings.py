"""Settings, people and a user's account."""

import pytest
from playwright.sync_api import expect

from tests.support.model_server import ModelServer, Reply
from tests.support.processes import ControlPlaneApi, reserved_port
from tests.web.world import KEY, PASSWORD, press

pytest_plugins = ["tests.support.browser"]
pytestmark = pytest.mark.slow


@pytest.fixture
def admin(world, new_page):
    page = new_page(tolerate="status of (4|503)")
    page.goto(world.link)
    page.get_by_role("link", name="Settings").click()
    page.wait_for_url("**/settings")
    return page


@pytest.fixture
def dead_url():
    with reserved_port() as port:
        yield f"http://127.0.0.1:{port}"


def save(form, button="Save", **fields):
    for name, value in fields.items():
        form.locator(f"[name={name}]").fill(value)
    with form.page.expect_navigation():
        press(form, button)


def failing_layers(form):
    form.get_by_role("button", name="Test").click()
    expect(form.locator(".checks")).to_be_visible()
    return form.locator(".checks li:has(.bad) strong").all_text_contents()


def test_a_key_is_write_only_and_stays_with_its_endpoint(world, admin, dead_url):
    with ModelServer([]) as first, ModelServer([], check_reply=Reply("No such key.", status=401)) as second:
        new = admin.get_by_role("form", name="Add a model")
        save(new, "Add the model", name="extra", model="openai/extra", base_url=first.url(), api_key="sk-extra")
        form = admin.get_by_role("form", name="Model extra")
        save(form, model="openai/renamed")
        assert failing_layers(form) == []
        assert first.checks[-1].headers["authorization"] == "Bearer sk-extra"
        for text in (admin.content(), world.admin.get("/api/settings").text):
            assert "sk-extra" not in text and KEY not in text

        save(form, base_url=second.url())
        assert failing_layers(form) == ["key and model"]
        assert "sk-" not in str(second.checks[-1].headers)
    save(form, base_url=dead_url, api_key="sk-another")
    assert failing_layers(form) == ["connection"]

    press(form, "Remove the key of extra")
    press(admin.locator("#confirm"), "Remove the key")
    expect(form.get_by_label("API key")).to_have_attribute("placeholder", "None stored")
    press(form, "Remove extra")
    press(admin.locator("#confirm"), "Remove")
    expect(form).to_have_count(0)


def test_a_stored_key_does_not_follow_a_url_in_a_request(world):
    with ModelServer(["42"]) as other:
        world.admin.settled(world.admin.launch(question_ids=["q0"], model_name="openai/scripted", base_url=other.url()))
        request = {"model_name": "scripted", "base_url": other.url()}
        assert world.admin.post("/api/sessions", json=request).status_code == 422
    assert other.requests and KEY not in str(other.requests + other.checks)


def test_the_benchmark_test_names_the_layer(world, admin, dead_url):
    form = admin.get_by_role("form", name="Benchmark server")
    try:
        save(form, server_url=f"{dead_url}/bench", token="a-bench-token")
        assert "a-bench-token" not in admin.content()
        assert failing_layers(form) == ["benchmark URL"]
        assert admin.goto(f"{world.url}/catalog").status == 503
        expect(admin.locator("main")).to_contain_text(dead_url)
    finally:
        assert not world.admin.ok("PUT", "/api/settings/benchmark", json={})["has_benchmark_token"]
    admin.goto(f"{world.url}/settings")
    assert failing_layers(form) == []


def test_judges_are_checked_saved_and_tested(world, admin):
    form = admin.get_by_role("form", name="Judges")
    assert failing_layers(form) == ["benchmark server"]
    form.locator("textarea").fill("nobody")
    press(form, "Save")
    expect(form.get_by_role("alert")).to_contain_text("No model is named 'nobody'")
    save(form, judges="scripted")
    assert failing_layers(form) == []
    save(form, judges="")
    assert world.admin.ok("GET", "/api/settings")["judges"] == []


def test_a_new_colleague_signs_in_makes_a_token_and_signs_out(world, admin, page):
    admin.get_by_role("link", name="People").click()
    admin.wait_for_url("**/people")
    save(admin.get_by_role("form", name="New account"), "Create the account", name="colleague", password=PASSWORD)
    colleague = world.cookie_of("colleague")
    colleague.name = "colleague"
    world.sign_in(page, colleague, "/account")
    expect(page.get_by_role("link", name="People")).to_have_count(0)
    page.get_by_label("What it is for").fill("CI")
    press(page, "Create a token")
    program = ControlPlaneApi(world.url, page.locator(".outcome code").inner_text())
    assert program.ok("GET", "/api/me")["user_id"] == "colleague"
    press(page, "Revoke CI")
    with page.expect_navigation():
        press(page.locator("#confirm"), "Revoke")
    assert program.get("/api/me").status_code == 401
    press(page, "Sign out")
    expect(page.locator("h1")).to_have_text("Sign in")
