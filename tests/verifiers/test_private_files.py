import pytest
import yaml

from bench_server.bank import STARTER_BANK, load_bank
from bench_server.blobs import Blobs


@pytest.mark.parametrize("name", ["question.yaml", "question.yml", "Question.yaml"])
def test_a_question_cannot_serve_its_own_file_as_an_input(tmp_path, name):
    question = yaml.safe_load((STARTER_BANK / "eos_fit" / "question.yaml").read_text())
    folder = tmp_path / "bank" / "one"
    folder.mkdir(parents=True)
    (folder / name).write_text(yaml.safe_dump(question | {"data_files": [{"key": "all", "path": name}]}))

    bank = load_bank(folder.parent, Blobs(tmp_path / "blobs"))

    assert not bank.questions
    assert [problem.message for problem in bank.problems] == [f"{name} would give the references away"]
