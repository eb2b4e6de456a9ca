"""A real bank, read in place."""

import pytest
import regex
import yaml

from bench_server.bank import freeze
from bench_server.blobs import Blobs
from bench_server.grading.verifiers.base import Submission
from bench_server.grading.verifiers.registry import build_verifier

WITHOUT_DATA = "DF_scxrd_001_20260615v2"


@pytest.fixture(scope="module")
def listed(corpus):
    """The generation and the verifiers of each question, from the table in the corpus's README."""
    rows = regex.findall(r"(?m)^\| (\w+) \| \w+ \| ([123]) \| \w+ \| (.+) \|$", (corpus / "README.md").read_text())
    names = {"s:": "struct_file_", "t:": "text_file_", "judge": "llm_binary_judge"}
    return {
        question_id: (int(generation), {*regex.sub("s:|t:|judge", lambda m: names[m[0]], verifiers).split(", ")})
        for question_id, generation, verifiers in rows
    }


def test_every_question_loads_but_the_one_without_its_data(bank, listed):
    assert len(listed) == 21
    assert bank.questions.keys() == listed.keys() - {WITHOUT_DATA}
    [problem] = bank.problems
    assert (problem.question_id, problem.left_out, problem.file.parent.name) == (WITHOUT_DATA, True, WITHOUT_DATA)
    assert regex.fullmatch(r"its file \w+\.hkl is missing", problem.message)
    assert "key:" in problem.file.read_text().splitlines()[problem.line - 1]


def test_that_one_loads_once_its_data_is_there(corpus, tmp_path):
    raw = yaml.safe_load((corpus / "mat-bench" / WITHOUT_DATA / "question.yaml").read_bytes())
    for file in raw["data_files"]:
        (tmp_path / file["path"]).write_text("stand-in")
    frozen, unusable = freeze(raw, tmp_path, Blobs(tmp_path / "store"))
    assert (len(frozen.data), unusable) == (2, [])


@pytest.mark.parametrize(("generation", "count"), [(1, 2), (2, 9), (3, 9)])
def test_each_generation_keeps_its_criteria(bank, listed, generation, count):
    loaded = {name: bank.questions[name].question for name in bank.questions if listed[name][0] == generation}
    assert len(loaded) == count
    for name, question in loaded.items():
        assert {criterion.verify for criterion in question.scoring_checklist} == listed[name][1]
        raw = yaml.safe_load(bank.sources[name].read_bytes())
        assert question.human_prompt_seed == raw["human_prompt_seed"]
        assert [c.weight for c in question.scoring_checklist] == [
            c.get("weight", 0.5) for c in raw["scoring_checklist"]
        ]


def test_the_first_generation_gets_a_capability_of_today(bank):
    question = bank.questions["CR_SC_ZnS001_20260411"].question
    assert (question.task_type, question.capabilities) == ("simulation", ["structure_manipulation"])


def test_an_undeclared_file_is_not_served(bank):
    frozen = bank.questions["E2E_bandgap_001_20260601"]
    beside = {path.name for path in bank.sources[frozen.question.id].parent.iterdir()}
    assert beside - frozen.data.keys() == {"SOURCE.md", "question.yaml"}


def test_only_prohibitions_pass_on_nothing(bank):
    passing = {
        criterion.id
        for question in (frozen.question for frozen in bank.questions.values())
        for criterion in question.scoring_checklist
        if build_verifier(criterion, question.reference_for(criterion)).check(Submission()).passed
    }
    assert passing - {"no_retries"} == {"no_v2_filename"}
