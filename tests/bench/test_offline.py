"""`mat-bench run`, `grade` and `report`."""

import json

import psutil
import pytest

from tests.support.banks import question, simple_bank, write_question
from tests.support.processes import eventually

RUN = ["run", "--question-bank-dir", "bank", "--agent", "agent.sh", "--output-dir", "out"]


def write_agent(folder, body):
    (folder / "agent.sh").write_text(f"#!/bin/sh\n{body}\n")
    (folder / "agent.sh").chmod(0o755)


def records(folder):
    return {one["question_id"]: one for one in map(json.loads, (folder / "raw_runs.jsonl").read_text().splitlines())}


def line(question_id, **fields):
    required = {"mode": "direct", "repeat_idx": 0, "prompt": "", "answer": "", "run_status": "completed"}
    return json.dumps({"question_id": question_id, **required, **fields}) + "\n"


def test_a_script_is_run_graded_and_reported(mat_bench, tmp_path):
    checks = {"value": ("exact_match", {"value": 42}), "file": ("artifact_exists", {"value": "copy.txt"})}
    bank = simple_bank(tmp_path / "bank", 4)
    write_question(bank, question("files", checks), data={"raw/in.txt": "42"})
    write_agent(
        tmp_path,
        """case $(cat "$2") in
        *files*) cat "$1/raw/in.txt" inputs/in.txt > copy.txt; answer=$(cat raw/in.txt) ;;
        *q0*) answer="$GUESS $MAT_BENCH_MODE" ;;
        *q1*) echo '{"answer": "42"}' > "$3"; exit 3 ;;
        *q2*) echo 'not JSON' > "$3"; exit ;;
        *q3*) exit ;;
        esac
        printf '{"answer": "%s", "model_name": "m", "usage": {"input_tokens": 7}}' "$answer" > "$3"
        """,
    )
    printed = mat_bench(*RUN, "--agent-env", "GUESS=41", "--mode", "planner", "-j", 2, "--report").out
    found = records(tmp_path / "out")
    assert {name: (one["run_status"], one["overall_weighted_score"]) for name, one in found.items()} == {
        "files": ("completed", 1),
        "q0": ("completed", 0),
        "q1": ("error", 1),
        "q2": ("error", 0),
        "q3": ("error", 0),
    }
    assert (found["q0"]["answer"], found["q0"]["token_usage"]["total_tokens"]) == ("41 planner", 7)
    assert "code 3" in found["q1"]["error"] and "cannot be read" in found["q2"]["error"]
    assert found["files"]["criteria_results"]["file"]["verify_method"] == "artifact_exists"
    assert "Mean score 0.400" in printed and "Mean score 0.400" in (tmp_path / "out/final_report.md").read_text()
    assert not [path for path in (tmp_path / "out").rglob("*") if path.is_file() and b"6 * 7" in path.read_bytes()]
    assert "Mean score 0.400" in mat_bench("grade", "out/raw_runs.jsonl").out
    mat_bench(*RUN, fails="another run")


def test_a_script_that_overruns_scores_zero_and_leaves_no_process(mat_bench, tmp_path):
    simple_bank(tmp_path / "bank")
    write_agent(tmp_path, """sleep 600 & echo '{"answer": "42"}' > "$3"; wait""")
    mat_bench(*RUN, "--timeout", 1)
    result = records(tmp_path / "out")["q0"]
    assert (result["run_status"], result["overall_weighted_score"]) == ("timeout", 0)
    # Found by where they run, since the limit may come before the script could note any id.
    eventually(lambda: not any(f"{tmp_path}/out" in str(one.info["cwd"]) for one in psutil.process_iter(["cwd"])))


def test_a_missing_judge_is_found_before_the_script_runs(mat_bench, tmp_path):
    write_question(tmp_path / "bank", question("judged", {"sound": ("llm_binary_judge", None)}))
    mat_bench(*RUN, fails="Correct --agent")
    write_agent(tmp_path, """echo '{"answer": "Because."}' > "$3" """)
    mat_bench(*RUN, fails="--llm-judge")
    assert not (tmp_path / "out").exists()
    assert "0 of 1 results scored" in mat_bench(*RUN, "--skip-grading").out
    assert records(tmp_path / "out")["judged"]["answer"] == "Because."


def test_grade_and_report_add_up_the_originals_lines(mat_bench, tmp_path):
    counts = {"total_count": 4, "capabilities": ["data_handling"], "model_name": "a|b"}
    (tmp_path / "in.jsonl").write_text(
        line("a", passed_count=4, overall_weighted_score=1, raw_result={"kept": True}, **counts)
        + line("b", mode="Direct ", passed_count=1, overall_weighted_score=0.5, **counts)
        + line("c", run_status="grading_error", overall_weighted_score=0)
    )
    assert "Mean score 0.750, with 2 of 3" in mat_bench("grade", "in.jsonl", "--output-dir", "out").out
    assert records(tmp_path / "out")["a"]["raw_result"] == {"kept": True}
    totals = json.loads((tmp_path / "out/scores_by_capability.json").read_text())["data_handling"]
    assert (totals["questions_passed"], totals["pass_rate"], totals["weighted_pass_rate"]) == (1, 5 / 8, 0.75)
    assert r"| a\|b | 0.750 |" in (tmp_path / "out/final_report.md").read_text()
    assert "b:direct" in json.loads((tmp_path / "out/scores_by_question.json").read_text())
    mat_bench("report", "in.jsonl")
    names = {
        "raw_runs.jsonl",
        "final_report.md",
        *(f"scores_by_{by}.json" for by in ("question", "capability", "model")),
    }
    assert {path.name for path in (tmp_path / "out").iterdir()} == names
    assert {path.name.removeprefix("interim_") for path in tmp_path.glob("interim_*")} == names


def test_grade_does_not_replace_a_runs_results(mat_bench, tmp_path):
    (tmp_path / "raw_runs.jsonl").write_text(line("paid_for"))
    (tmp_path / "other.jsonl").write_text(line("other"))
    mat_bench("grade", "other.jsonl", fails="--output-dir")
    mat_bench("grade", "raw_runs.jsonl")
    assert (tmp_path / "raw_runs.jsonl").read_text() == line("paid_for")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no results"),
        (line("a") + "{", "line 2"),
        ('{"question_id": "a"}', "mode"),
        (line("a", mode="direct."), "mode"),
        (line("a", overall_weighted_score=75), "overall_weighted_score"),
        (line("a", passed_count=3, total_count=2), "passed_count"),
    ],
)
def test_a_bad_results_file_is_named(mat_bench, tmp_path, text, words):
    (tmp_path / "in.jsonl").write_text(text)
    mat_bench("grade", "in.jsonl", fails=words)
