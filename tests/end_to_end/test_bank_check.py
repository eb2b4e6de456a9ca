"""`assay bank check`."""

from pathlib import Path

import yaml

from tests.support.banks import question, simple_bank, write_question

JUDGED = {"value": ("exact_match", {"value": 42}), "sound": ("llm_binary_judge", None)}


def test_each_class_of_problem_is_found_at_its_line(assay, tmp_path):
    bank = simple_bank(tmp_path / "bank")
    query = {"from_sql": {"file": "gaps.csv", "query": "SELECT nothing_there FROM gaps"}}
    write_question(bank, question("schema", domain="cooking"))
    write_question(bank, question("missing", data_files=[{"key": "lost", "path": "lost.csv"}]))
    write_question(
        bank, question("unwinnable", {"bare": ("numerical_range", None)}), private={"solution.py": "print(1)"}
    )
    write_question(bank, question("query", {"gap": ("exact_match", {"value": query})}), private={"gaps.csv": "e\n1\n"})
    write_question(bank, question("idle", {"calm": ("no_retries", None)}))
    write_question(bank, question("echo", {"word": ("contains_all", {"value": ["seven"]})}))
    write_question(bank, question("crash"), private={"solution.py": "raise SystemExit('no luck')"})
    write_question(bank, question("wrong", JUDGED), private={"solution.py": "print(41)"})
    write_question(bank, {"id": "old"}, private={"solution.py": "print(42)"})
    older = {
        "version": "v5",
        "questions": [question("fine"), question("second", {"other": ("exact_match", {"value": 7})})],
    }
    (bank / "old/question.yaml").write_text(yaml.safe_dump(older, sort_keys=False))
    write_question(bank, {"id": "syntax"})
    (bank / "syntax/question.yaml").write_text("id: syntax\nintent: a: b\n")

    found = {}
    for finding in assay.json("bank", "check", bank, expect=1)["findings"]:
        line = Path(finding["file"]).read_text().splitlines()[finding["line"] - 1]
        found.setdefault(finding["question_id"], []).append((line.strip(" -"), finding["message"]))
    wanted = {
        "schema": ("domain: cooking", "domain"),
        "syntax": ("intent: a: b", "not valid YAML"),
        "missing": ("key: lost", "lost.csv is missing"),
        "unwinnable": ("id: bare", "needs a reference"),
        "query": ("id: query", "nothing_there"),
        "idle": ("id: idle", "doing nothing"),
        "echo": ("id: echo", "repeats the prompt"),
        "crash": ("id: crash", "no luck"),
        "wrong": ("id: value", "its solution fails criterion value"),
        "second": ("id: other", "its solution fails criterion other"),
    }
    assert found.keys() == wanted.keys()
    for name, (line, words) in wanted.items():
        assert found[name][0][0] == line and words in found[name][0][1], found[name]


def test_a_good_bank_passes_without_a_judge_and_a_finding_reads_as_file_and_line(assay, tmp_path):
    bank = write_question(
        simple_bank(tmp_path / "bank"), question("judged", JUDGED), private={"solution.py": "print(42)"}
    )
    write_question(bank, question("unsolved"))
    assert assay("bank", "check", bank).stdout == "Questions loaded: 3. Solutions run: 2. Problems: 0.\n"
    assert not assay.home.exists()
    bad = write_question(tmp_path / "bad", question("q", task_type="guessing"))
    assert assay("bank", "check", bad, expect=1).stdout.startswith(f"{bad}/q/question.yaml:2: q is left out: task_type")
