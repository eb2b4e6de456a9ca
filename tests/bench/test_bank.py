from bench_server.bank import load_bank
from bench_server.blobs import Blobs
from tests.support.banks import question, simple_bank, write_question


def test_a_question_one_folder_too_deep_is_reported(tmp_path):
    bank = simple_bank(tmp_path / "bank")
    write_question(bank / "group", question("deep"))
    write_question(bank / "q0", question("a_draft_of_q0"))
    loaded = load_bank(bank, Blobs(tmp_path / "blobs"))
    assert list(loaded.questions) == ["q0"]
    [problem] = loaded.problems
    assert problem.question_id == "deep" and "too deep" in problem.message
