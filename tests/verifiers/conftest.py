import hashlib
from pathlib import Path

import pytest

from assay_core.question import Criterion, Reference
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
