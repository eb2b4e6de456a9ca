"""A process that runs verifiers, one criterion at a time, for `pool.py`. It ends when its input closes."""

import os
import pickle
import resource
import signal
import sys
import traceback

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


def main() -> None:
    seconds = float(sys.argv[1])
    _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
    if hard_limit == resource.RLIM_INFINITY or hard_limit > MEMORY_LIMIT_BYTES:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, hard_limit))
    # Libraries print, so replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        submission, criteria = pickle.load(requests)
        for criterion, reference in criteria:
            # SIGALRM has no handler, so it ends this process even inside C code, and even if the server is gone.
            signal.setitimer(signal.ITIMER_REAL, seconds)
            reply = pickle.dumps(check(criterion, reference, submission))
            signal.setitimer(signal.ITIMER_REAL, 0)
            replies.write(len(reply).to_bytes(4) + reply)
            replies.flush()


if __name__ == "__main__":
    main()
