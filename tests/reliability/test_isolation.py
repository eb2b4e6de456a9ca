import io
import zipfile

from tests.jury.scripts import in_turn, says
from tests.reliability.lab import JUDGE_KEY
from tests.support.model_server import ModelServer, Reply, bash
from tests.support.processes import CAMPAIGNS

KEY = "sk-planted-0123456789"


def test_an_unconfined_run_is_marked_on_every_result(lab):
    campaign = lab.assay.json("run", "--agent", "reference", "--questions", "q0,q1", "--unconfined")
    campaign_id = campaign["campaign_id"]
    assert [campaign["sandbox"]["backend"], *(one["sandbox"] for one in campaign["attempts"])] == ["unconfined"] * 3
    assert "Unconfined" in lab.assay("show", campaign_id).stdout
    assert [line[:8] for line in lab.assay("list").stdout.splitlines() if "unconfined" in line] == [campaign_id[:8]]
    for page in ("/", f"/campaigns/{campaign_id}", f"/campaigns/{campaign_id}/attempts/1"):
        assert "unconfined" in lab.api.get(page).text.lower(), page


def test_a_planted_key_is_in_no_database_log_page_or_download(lab):
    echo = {"status": 429, "headers": {"Retry-After": "0"}}
    lab.judge_by(in_turn(Reply(f"Slow down, {JUDGE_KEY}", **echo), says("pass")))
    script = in_turn(
        Reply(f"Slow down, {KEY}", **echo), bash("env > env.txt; env"), Reply(f"Wrong API key {KEY}", status=401), "42"
    )
    with ModelServer(script) as model:
        paused = lab.run(model, ["j0"], api_key=KEY)
        done = lab.go_on(paused, "resume")
        seen = [
            str(paused),
            str(done),
            lab.refusal(model, api_key=KEY, max_turns=0),
            lab.refusal(model, api_key=f"{KEY}é"),
        ]
    assert (paused["status"], done["status"]) == ("paused", "completed") and KEY in str(model.requests[-1].headers)

    page, attempt = f"/campaigns/{done['campaign_id']}", f"{CAMPAIGNS}/{done['campaign_id']}/attempts/1"
    for path in ("/", "/settings", "/api/settings", page, f"{page}/attempts/1", f"{attempt}/events"):
        seen.append(lab.api.get(path).raise_for_status().text)
    archive = zipfile.ZipFile(io.BytesIO(lab.api.get(f"{attempt}/archive").content))
    seen += [archive.read(name).decode() for name in archive.namelist()]
    assert not [text for text in seen if KEY in text or JUDGE_KEY in text]
    assert lab.assay.files_holding(KEY) == []
    assert lab.assay.files_holding(JUDGE_KEY) == [lab.assay.home / "config.yaml"]


def test_links_and_surplus_files_are_listed_and_the_attempt_is_graded(lab):
    command = "ln -s /etc/passwd link; mkfifo pipe; truncate -s 26M large; touch f{001..101}"
    with ModelServer([bash(command), "42"]) as model:
        campaign = lab.run(model, ["q0"])
    [attempt] = campaign["attempts"]
    assert (attempt["score"], len(attempt["result"]["artifacts"])) == (1, 100)
    assert attempt["result"]["omitted_artifacts"].keys() == {"link", "pipe", "large", "f101"}
    assert campaign["sandbox"]["limits"].keys() == {"memory_mb", "processes", "file_size_mb", "output_mb"}
