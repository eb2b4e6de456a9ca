"""Reads the starter bank, for the tests that check its expected values."""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from assay_core.question import Question
from bench_server.grading.verifiers.base import Submission
from bench_server.grading.worker import check

FOLDER = Path(__file__).parents[2] / "bench_server" / "starter_bank"


def question(question_id):
    return Question.model_validate(yaml.safe_load((FOLDER / question_id / "question.yaml").read_text()))


def expected(question_id, criterion_id):
    (reference,) = (one for one in question(question_id).reference_answers if one.key == criterion_id)
    return reference.value


def verdicts(question_id, workspace, source=None):
    """Grades what a script leaves in `workspace`. The default script is the question's solution."""
    asked = question(question_id)
    inputs = Path(workspace) / "inputs"
    inputs.mkdir(parents=True, exist_ok=True)
    for data in asked.data_files:
        shutil.copy(FOLDER / question_id / data.path, inputs)
    source = source or (FOLDER / question_id / "solution.py").read_text()
    answer = subprocess.check_output([sys.executable, "-"], input=source, text=True, cwd=workspace)
    files = {
        str(path.relative_to(workspace)): path
        for path in Path(workspace).rglob("*")
        if path.is_file() and inputs not in path.parents
    }
    submission = Submission(answer=answer, files=files)
    return {one.id: check(one, asked.reference_for(one), submission) for one in asked.scoring_checklist}


def failed(question_id, result):
    """The criteria that fail when `result` is handed in as `result.json`."""
    with tempfile.TemporaryDirectory() as workspace:
        graded = verdicts(question_id, workspace, f"open('result.json', 'w').write({json.dumps(result)!r})")
    return {criterion for criterion, verdict in graded.items() if not verdict.passed}


def table(question_id, name):
    lines = (FOLDER / question_id / name).read_text().splitlines()
    return list(csv.DictReader(line for line in lines if not line.startswith("#")))
