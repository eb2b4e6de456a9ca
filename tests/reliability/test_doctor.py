import sqlite3
from contextlib import closing

from assay_core.database import Database
from control_plane.store.tables import MIGRATIONS, Table
from tests.support.processes import reserved_port


def failures(report):
    return {check["layer"]: check["detail"] for check in report["checks"] if check["status"] == "failed"}


def test_sound_wiring_passes_every_check_without_a_model_call(lab):
    calls = len(lab.judge.requests) + len(lab.judge.checks)
    lines = lab.assay("doctor").stdout.splitlines()
    for layer in ("settings", "database", "benchmark URL", "benchmark token", "grading", "guard: network", "tool bash"):
        assert [line for line in lines if line.split(maxsplit=1)[0] == "ok" and layer in line], lines
    assert len(lab.judge.requests) + len(lab.judge.checks) == calls


def test_each_failure_comes_with_its_fix(assay, tmp_path):
    with reserved_port() as port:
        url = f"http://127.0.0.1:{port}/bench"
        assay(
            "config", "set", f"benchmark.server_url={url}", "llm.model=openai/gpt-4o", f"sandbox.mounts={tmp_path}/no"
        )
        found = failures(assay.json("doctor", expect=1))
    assert found.keys() == {"settings", "benchmark URL", "sandbox"}
    assert "OPENAI_API_KEY" in found["settings"] and "benchmark.server_url" in found["benchmark URL"]
    assert "does not exist" in found["sandbox"]


def test_a_wrong_token_and_a_limit_that_breaks_a_tool(assay, lab):
    url = lab.bench_url()
    assay("config", "set", f"benchmark.server_url={url}", "benchmark.token=wrong", "sandbox.limits.memory_mb=20")
    found = failures(assay.json("doctor", expect=1))
    assert "benchmark.token=TOKEN" in found["benchmark token"] and "limits" in found["tool bash"]


def test_broken_settings_and_a_newer_database(assay):
    assay.home.mkdir()
    (assay.home / "config.yaml").write_text("max_concurency: 2")
    assert "Did you mean max_concurrency" in failures(assay.json("doctor", expect=1))["settings"]

    (assay.home / "config.yaml").unlink()
    Database(assay.home / "evaluations.db", Table.metadata, MIGRATIONS).close()
    with closing(sqlite3.connect(assay.home / "evaluations.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "Upgrade Assay" in failures(assay.json("doctor", expect=1))["database"]
