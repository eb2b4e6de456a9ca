"""A process that runs verifiers, one criterion at a time, for `pool.py`. It ends when its input closes."""

import traceback
from collections.abc import Iterator

from assay_core import workers
from assay_core.question import Criterion, Reference
from bench_server.grading.verifiers.base import Submission, Verdict
from bench_server.grading.verifiers.registry import UnusableReference, build_verifier

MEMORY_LIMIT_BYTES = 4 * 2**30


def check(criterion: Criterion, reference: Reference | None, submission: Submission) -> Verdict:
    try:
        return build_verifier(criterion, reference).check(submission)
    except UnusableReference as error:
        return Verdict(None, "The question's reference for this criterion is unusable.", str(error))
    except MemoryError:
        return Verdict(None, f"The verifier needed more than {MEMORY_LIMIT_BYTES // 2**30} GiB of memory.")
    except Exception as error:  # noqa: BLE001 - whatever a verifier does costs one criterion
        traceback.print_exc()
        return Verdict(None, f"The verifier failed with {type(error).__name__}.", str(error)[:500])


def _check_each(submission: Submission, criteria: list[tuple[Criterion, Reference | None]]) -> Iterator[Verdict]:
    for criterion, reference in criteria:
        yield check(criterion, reference, submission)


if __name__ == "__main__":
    workers.serve(_check_each, MEMORY_LIMIT_BYTES)
