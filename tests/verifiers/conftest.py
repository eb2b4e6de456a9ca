import hashlib
from dataclasses import replace
from pathlib import Path

import pytest

from assay_core.question import Criterion, Reference
from assay_core.submission import SubmissionMeta
from bench_server.grading.verifiers.base import Submission
from bench_server.grading.verifiers.registry import build_verifier


@pytest.fixture(scope="session")
def corpus():
    folder = Path(__file__).parents[3] / "shared" / "corpus"
    if not folder.is_dir():
        pytest.skip("the corpus of real questions and structures is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def submit(tmp_path_factory):
    """Builds a submission as the server does, with its files stored under their hashes."""
    store = tmp_path_factory.mktemp("blobs")

    def stored(content):
        if isinstance(content, Path):
            return content
        data = content if isinstance(content, bytes) else content.encode()
        path = store / hashlib.sha256(data).hexdigest()
        path.write_bytes(data)
        return path

    return lambda answer="", files=None: Submission(answer, {name: stored(c) for name, c in (files or {}).items()})


@pytest.fixture(scope="session")
def grade(submit):
    def grade(verify, value, answer="", files=None, params=None, **beside):
        criterion = Criterion(id="c", criterion="", verify=verify, params=params)
        return build_verifier(criterion, Reference(key="c", value=value, **beside)).check(submit(answer, files))

    return grade


@pytest.fixture(scope="session")
def grade_route():
    """Grades what a client reports of its work, given as on the wire."""

    def grade_route(verify, value, calls=(), duration_ms=0, meta=None, **beside):
        sent = SubmissionMeta.model_validate({"tool_calls": calls} | (meta or {}))
        submission = Submission(
            tool_calls=sent.tool_calls, num_turns=sent.num_turns, usage=sent.usage, duration_ms=duration_ms
        )
        criterion = Criterion(id="c", criterion="", verify=verify)
        return build_verifier(criterion, Reference(key="c", value=value, **beside)).check(submission)

    return grade_route


@pytest.fixture(scope="session")
def grade_with(submit):
    """Grades with those files of the question's folder that the verifier asks for."""

    def grade_with(folder, verify, value, answer="", files=None, **beside):
        criterion = Criterion(id="c", criterion="", verify=verify)
        verifier = build_verifier(criterion, Reference(key="c", value=value, **beside))
        private = submit(files={name: folder[name] for name in verifier.question_files()}).files
        return verifier.check(replace(submit(answer, files), question_files=private))

    return grade_with
