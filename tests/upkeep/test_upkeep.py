"""Backup, restore, pruning, metrics and logs, on one home with a finished campaign and a running one."""

import json
import stat

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.banks import question, simple_bank, write_question
from tests.support.model_server import ModelServer, bash
from tests.support.processes import Assay, eventually

LITTER = "mkdir -p out .cache; echo 42 > out/kept; echo x > out/../.cache/y; echo z > ~/z; ln -s {outside} out/link"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("upkeep")
    bank = write_question(simple_bank(root / "bank", 2), question("messy"), data={"given.txt": "input"})
    (root / "outside").mkdir()
    (root / "outside" / "precious").write_text("mine")

    def script(request):
        if request.turn:
            return "42"
        if "Prompt of messy" in request.prompt:
            return bash(LITTER.format(outside=root / "outside"))
        return bash("touch started; sleep 600") if "Prompt of q1" in request.prompt else "42"

    with ModelServer(script) as model, Assay(root / "home").serve("--bank", bank) as plane:
        request = {"model_name": "openai/scripted", "base_url": model.url()}
        plane.finished = plane.api.settled(plane.api.launch(question_ids=["messy"], **request))
        plane.running = plane.api.launch(question_ids=["q0", "q1"], **request)
        eventually(lambda: list(root.glob("home/evaluations/*/*/workspace/started")))
        eventually(lambda: plane.api.statuses(plane.running) == ["completed", "running"])
        plane.root, plane.model = root, model
        yield plane


def test_metrics_count_what_is_stored_and_running(site):
    families = text_string_to_metric_families(site.api.get("/api/metrics").text)
    values = {(sample.name, *sample.labels.values()): sample.value for one in families for sample in one.samples}
    assert (values["assay_campaigns", "completed"], values["assay_campaigns", "active"]) == (1, 1)
    assert (values["assay_attempts", "completed"], values["assay_attempts", "running"]) == (2, 1)
    assert (values["assay_tokens", "total"], values["assay_unpriced_campaigns", "agent"]) == (45, 2)
    assert values[("process_resident_memory_bytes",)] > 0


def test_log_lines_are_json_with_campaign_and_attempt_ids(site):
    lines = [json.loads(line) for line in (site.assay.home / "logs" / "assay.log").read_text().splitlines()]
    own = [line for line in lines if line.get("campaign_id") == site.finished["campaign_id"]]
    assert [(line.get("attempt_id"), line.get("status")) for line in own] == [
        (None, "active"),
        (site.finished["attempts"][0]["attempt_id"], "completed"),
        (None, "completed"),
    ]


def test_a_backup_of_a_running_home_restores_and_goes_on_only_when_asked(site):
    archive, copy = site.root / "home.tar.gz", Assay(site.root / "copy")
    site.assay("backup", archive)
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    assert "new file" in site.assay("backup", archive, expect=2).stderr
    assert "not empty" in site.assay("restore", archive, expect=1).stderr
    (site.root / "cut.tar.gz").write_bytes(archive.read_bytes()[:-2000])
    copy("restore", site.root / "cut.tar.gz", expect=2)
    copy("restore", archive)
    assert stat.S_IMODE(copy.home.stat().st_mode) == 0o700

    calls = len(site.model.requests)
    with copy.serve() as restored:
        assert restored.api.campaign(site.finished["campaign_id"]) == site.finished
        assert restored.api.campaign(site.running)["status"] == "paused" and len(site.model.requests) == calls
        assert copy.json("resume", site.running)["result_summary"]["passed"] == 2
    assert len(site.model.requests) == calls + 1


def test_pruning_keeps_what_was_submitted_and_follows_no_link(site):
    def files(campaign_id):
        folder = site.assay.home / "evaluations" / campaign_id
        return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())

    finished = site.finished["campaign_id"]
    before, running = files(finished), files(site.running)
    assert site.assay.json("prune", "--older-than", 1)["attempts"] == 0
    foreseen = site.assay.json("prune", "--older-than", 0, "--dry-run")
    assert files(finished) == before and foreseen["attempts"] == 1 and foreseen["bytes"] > 0
    assert site.assay.json("prune", "--older-than", 0) == foreseen
    assert files(finished) == ["0001/events.jsonl", "0001/outcome.json", "0001/workspace/out/kept"]
    assert files(site.running) == running and (site.root / "outside" / "precious").exists()
