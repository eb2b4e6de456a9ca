"""Who may see and change what. The routes come from the OpenAPI document, so a new one is covered unasked."""

import re
from contextlib import contextmanager

import pytest

from tests.support.processes import CAMPAIGNS, Api, ControlPlaneApi
from tests.web.world import PASSWORD, SETS, messages

pytestmark = pytest.mark.slow

OWNED = re.compile(r"\{(campaign_id|session_id|set_id|token_id)\}")
ADMINS = re.compile(r"/api/(users|settings|checks)")
# Valid for every route, so that a refusal is never one of the body.
BODY = {"name": "x", "question_ids": ["q0"], "text": "x", "password": PASSWORD, "model": "openai/x", "judges": []}
BODY |= {"criterion_id": "x", "passed": True, "reason": "x"}


@pytest.fixture(scope="module")
def routes(world):
    """Each route's method and template, and its path to something of the author's."""
    values = {
        "campaign_id": world.campaign,
        "attempt_id": world.author.ok("GET", world.attempt_api)["attempt_id"],
        "session_id": world.session,
        "set_id": world.question_set,
        "token_id": world.author.ok("GET", "/api/tokens")["tokens"][0]["token_id"],
        "path": "inputs/POSCAR",
    }
    paths = world.admin.ok("GET", "/api/openapi.json")["paths"]
    return [
        (method.upper(), template, re.sub(r"\{(\w+)\}", lambda name: values.get(name[1], "x"), template))
        for template, methods in paths.items()
        for method in methods
    ]


@pytest.fixture(scope="module")
def stranger(world):
    return world.member()


def statuses(client, routes, **options):
    assert routes
    return {
        f"{method} {template}": client.request(method, path, json=BODY, params={"name": "x"}, **options).status_code
        for method, template, path in routes
    }


def readable(routes):
    # Only a public benchmark has a log of Inspect's, and tests/public locks others out of a real one.
    return [route for route in routes if route[0] == "GET" and not route[1].endswith("/inspect-log")]


def assert_all(found, *allowed):
    assert {route: status for route, status in found.items() if status not in allowed} == {}


def pages_of(world):
    campaign = f"/campaigns/{world.campaign}"
    live = [campaign, f"/campaigns/{world.campaign[:12]}", f"{campaign}/attempts/1", f"/sessions/{world.session}"]
    forms = [f"/launch?again={world.campaign}", f"/launch?set={world.question_set}"]
    return [*live, *(f"{path}?live=1&after=0" for path in live), *forms, f"/sets/{world.question_set}"]


def page_statuses(client, paths):
    found = {}
    for path in paths:
        with client.stream("GET", path) as response:
            found[path] = response.status_code
    return found


@contextmanager
def shared(world):
    def share(on):
        for path in (f"{CAMPAIGNS}/{world.campaign}", f"/api/sessions/{world.session}"):
            world.author.ok("PATCH", path, json={"shared": on})
        path = f"{SETS}/{world.question_set}"
        world.author.ok(
            "PATCH", path, json=world.author.ok("GET", path) | {"visibility": "shared" if on else "private"}
        )

    share(True)
    try:
        yield
    finally:
        share(False)


def test_nothing_but_health_answers_without_a_sign_in(world, routes):
    assert_all(statuses(Api(world.url), [route for route in routes if route[1] != "/api/health"]), 401)
    others = ["/", "/?live=1", "/catalog", "/questions/q0", "/sets", "/sessions", "/settings", "/people", "/account"]
    assert_all(page_statuses(Api(world.url), [*pages_of(world), *others]), 303)


def test_a_second_user_is_locked_out_and_so_is_an_admin(world, routes, stranger):
    owned = [route for route in routes if OWNED.search(route[1])]
    assert len(owned) > 25
    assert_all(statuses(world.author, readable(owned)), 200)
    for other in (stranger, world.admin):
        assert_all(statuses(other, owned) | page_statuses(other, pages_of(world)), 404)
        for path in (
            CAMPAIGNS,
            f"{CAMPAIGNS}?shared=true",
            SETS,
            "/api/sessions",
            "/?scope=shared",
            "/sets",
            "/sessions",
        ):
            assert not re.search(f"{world.campaign}|{world.session}|{world.question_set}", other.get(path).text)
    assert stranger.get(CAMPAIGNS, params={"user_id": world.author.name}).status_code == 403


def test_an_attempt_is_not_reached_through_another_campaign(world, stranger):
    own = stranger.ok("POST", CAMPAIGNS, json={"question_ids": ["q0"], "agent": "noop"})["campaign_id"]
    attempt_id = world.author.ok("GET", world.attempt_api)["attempt_id"]
    assert stranger.get(f"{CAMPAIGNS}/{own}/attempts/{attempt_id}/events").status_code == 404


def test_sharing_is_for_reading_and_ends_with_its_streams(world, routes, stranger):
    owned = [route for route in routes if OWNED.search(route[1]) and "token" not in route[1]]
    with shared(world):
        assert_all(statuses(stranger, readable(owned)), 200)
        assert_all(statuses(stranger, [route for route in owned if route[0] != "GET"]), 403, 404)
        assert_all(page_statuses(stranger, pages_of(world)), 200)
        assert "data-api" not in "".join(stranger.get(path).text for path in pages_of(world)[:4])
        live = [stranger.build_request("GET", path) for path in pages_of(world) if "live" in path]
        streams = [stranger.send(request, stream=True) for request in live]
    for stream in streams:
        assert list(messages(stream))[-1]["event"] == "gone"


def test_settings_and_accounts_are_an_admins(world, routes, stranger):
    found = statuses(stranger, [route for route in routes if ADMINS.match(route[1])])
    assert_all(found | page_statuses(stranger, ["/settings", "/people"]), 403)


def test_only_an_admin_names_a_path_a_url_or_the_network(world, stranger):
    of_both = [{"base_url": world.model.url()}, {"network": True}, {"model_name": "openai/another"}]
    for field in [*of_both, {"banks": [str(world.bank)]}, {"unconfined": True}]:
        request = {"question_ids": ["q0"], "model_name": "scripted"} | field
        assert stranger.post(CAMPAIGNS, json=request).status_code == 403, field
        assert world.admin.post(CAMPAIGNS, json=request).status_code == 201, field
    for field in of_both:
        assert stranger.post("/api/sessions", json={"model_name": "scripted"} | field).status_code == 403, field
    for agent in ("cmd:true", f"adk:{world.bank}", f"remote:{world.model.url()}"):
        assert stranger.post(CAMPAIGNS, json={"question_ids": ["q0"], "agent": agent}).status_code in {403, 422}


def test_a_former_admins_session_loses_the_network(world):
    former = world.member(admin=True)
    session_id = former.ok("POST", "/api/sessions", json={"model_name": "scripted", "network": True})["session_id"]
    world.admin.ok("PATCH", f"/api/users/{former.name}", json={"admin": False})
    assert former.post(f"/api/sessions/{session_id}/messages", json={"text": "x"}).status_code == 403


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://localhost:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_another_site_changes_nothing(world, routes, headers):
    browser = world.cookie_of(world.author.name)
    changing = [route for route in routes if route[0] != "GET"] + [
        ("POST", path, path) for path in ("/login", "/logout")
    ]
    assert_all(statuses(browser, changing, headers=headers), 403)
    assert "access-control-allow-origin" not in browser.get("/api/me", headers=headers).headers
    assert browser.post("/api/tokens", json={}, headers={"Origin": world.url}).status_code == 201


def test_a_foreign_host_is_refused_until_it_is_allowed(world):
    def status(host):
        return world.admin.get("/api/me", headers={"Host": host}).status_code

    assert [status(host) for host in ("localhost:1", "[::1]:1", "assay.test", "localhost.test")] == [200, 200, 400, 400]
    world.assay("config", "set", "allowed_hosts=assay.test")
    assert [status(host) for host in ("assay.test:443", "other.assay.test")] == [200, 400]


def test_guessing_is_throttled(world):
    name = world.member().name
    tries = [Api(world.url).post("/login", data={"name": name, "password": word}) for word in [*"abcde", PASSWORD]]
    assert [one.status_code for one in tries] == [401] * 5 + [429]
    assert "Try again in" in tries[-1].text


def test_signing_in_leads_only_to_this_site(world):
    assert Api(world.url).get(f"{world.link}&next=//elsewhere.test").headers["location"] == "/"
    assert Api(world.url).get("/login?token=stale").status_code == 401


def test_revoking_signing_out_and_disabling_take_effect_at_once(world):
    member = world.member()
    made = member.ok("POST", "/api/tokens", json={})
    second = ControlPlaneApi(world.url, made["token"])
    assert not world.assay.files_holding(made["token"]) and not world.assay.files_holding(PASSWORD)
    with second.stream("GET", "/?live=1") as stream:
        member.ok("DELETE", f"/api/tokens/{made['token_id']}")
        assert list(messages(stream))[-1]["event"] == "gone"
    assert second.get("/api/me").status_code == 401

    browser, other = world.cookie_of(member.name), world.cookie_of(member.name)
    copied = Api(world.url, Cookie=f"assay_session={browser.cookies['assay_session']}")
    assert copied.get("/api/me").status_code == 200
    browser.post("/logout")
    assert [client.get("/api/me").status_code for client in (copied, other)] == [401, 200]

    assert member.put("/api/me/password", json={"current": "wrong", "new": "another password"}).status_code == 403
    member.ok("PUT", "/api/me/password", json={"current": PASSWORD, "new": "another password"})
    assert other.get("/api/me").status_code == 401
    browser = world.cookie_of(member.name, "another password")
    world.admin.ok("PATCH", f"/api/users/{member.name}", json={"disabled": True})
    assert [client.get("/api/me").status_code for client in (browser, member)] == [401, 401]
