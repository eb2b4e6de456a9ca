"""The manual's questions, references and settings are accepted as they are written."""

import pytest
import yaml

from bench_server.bank import load_bank
from bench_server.blobs import Blobs
from control_plane.settings import validate_settings
from tests.support.banks import question, write_question
from tests.support.docs import example, examples

SAMPLE = {"sample.csv": "mass_g,volume_cm3\n27,10\n"}


@pytest.mark.slow
def test_the_first_question_passes_the_bank_check(assay, tmp_path):
    documented = yaml.safe_load(example("questions.md", "yaml"))
    files = SAMPLE | {"solution.py": example("questions.md", "python")}
    [checked] = assay.json("bank", "check", write_question(tmp_path / "bank", documented, private=files))["questions"]
    assert (checked["question_id"], checked["solved"]) == ("density", True)


@pytest.mark.parametrize(
    ("page", "number", "verifier"),
    [
        ("verifiers.md", 0, None),
        ("verifiers.md", 1, "contains_all"),
        ("verifiers.md", 2, "quantity"),
        ("verifiers.md", 3, "tool_args_match"),
        ("structure-verifiers.md", 0, None),
        ("own-agents.md", 0, "tool_args_match"),
    ],
)
def test_a_documented_reference_loads(tmp_path, page, number, verifier):
    fields = yaml.safe_load(examples(page, "yaml")[number])
    if verifier:
        [reference] = fields if isinstance(fields, list) else [{"key": "one", **fields}]
        criterion = {"id": reference["key"], "criterion": "As documented.", "verify": verifier}
        fields = {"reference_answers": [reference], "scoring_checklist": [criterion]}
    write_question(tmp_path / "bank", question("q") | fields, data={"gaps.csv": "family,gap\noxide,3.2\n"})
    bank = load_bank(tmp_path / "bank", Blobs(tmp_path / "blobs"))
    assert (list(bank.questions), bank.problems) == (["q"], [])


def test_the_documented_settings_are_valid():
    judges, agents, sandbox = (
        yaml.safe_load(examples(page, "yaml")[-1]) for page in ("judges.md", "own-agents.md", "sandbox.md")
    )
    settings = validate_settings(judges | agents | {"sandbox": sandbox}, "the manual")
    assert settings.judges and settings.agents and settings.sandbox.mounts
