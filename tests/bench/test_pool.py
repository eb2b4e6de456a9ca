import os

from assay_core.question import Criterion, Reference
from bench_server.grading.pool import VerifierPool
from bench_server.grading.verifiers.base import Submission


async def test_a_verifier_that_hangs_costs_one_criterion(tmp_path):
    # Reading a pipe that nobody writes to never returns.
    os.mkfifo(tmp_path / "pipe")
    submission = Submission(answer="42", files={"out.txt": tmp_path / "pipe"})
    references = {"text_file_regex": {"filename": "out.txt", "pattern": "x"}, "exact_match": 42}
    criteria = [
        (Criterion(id=name, criterion="", verify=name), Reference(key=name, value=value))
        for name, value in references.items()
    ]
    pool = VerifierPool(4, tmp_path / "log")
    hung, after = await pool.check(submission, criteria)
    await pool.close()
    assert (hung.passed, after.passed) == (None, True)
    assert "did not finish within 4 s" in hung.reason
