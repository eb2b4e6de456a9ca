"""Gets one judge's vote on one criterion, trying again where that can help. Importing this imports ADK."""

import asyncio
import logging
from dataclasses import dataclass, field

from assay_core.models.faults import FaultKind, ModelFault
from assay_core.models.text import clean_text
from assay_core.question import Criterion
from assay_core.submission import Usage
from bench_server.grading.jury.calls import call_judge
from bench_server.grading.jury.evidence import SMALL
from bench_server.grading.jury.prompt import Case, Prompt, write_prompt
from bench_server.grading.jury.reply import UnreadableReply, read_ruling
from bench_server.judges import Judge

log = logging.getLogger(__name__)

TRIES = 3
MAX_REASON_LENGTH = 2000
_CAUSES = {
    FaultKind.TRANSIENT: "is unreachable or overloaded",
    FaultKind.CONTEXT_FULL: "has too small a context window",
    FaultKind.REFUSED: "refused the call; check its name, URL, API key and quota",
    FaultKind.REJECTED: "rejected the request",
}


@dataclass
class Ballot:
    judge: Judge
    # The last one that the judge was shown.
    prompt: Prompt
    passed: bool | None = None
    reason: str = ""
    # Why there is no verdict. Unlike `reason` it quotes nothing from the judge's server, so anyone may read it.
    cause: str = ""
    usage: Usage = field(default_factory=Usage)


async def cast(judge: Judge, case: Case, criterion: Criterion, prompt: Prompt) -> Ballot:
    ballot = Ballot(judge, prompt)
    reminder = ""
    for _ in range(TRIES):
        try:
            await _ask(ballot, reminder)
            break
        except UnreadableReply as problem:
            ballot.cause = f"gave a reply that {problem}"
            reminder = f"\n\n# Note\nYour last reply {problem}. Reply with the JSON object alone, seal included."
        except TimeoutError:
            ballot.cause = f"did not answer within {judge.tuning.timeout:g} s (MAT_BENCH_LLM_TIMEOUT)"
            ballot.reason = f"The judge {ballot.cause}."
        except ModelFault as fault:
            ballot.cause, ballot.reason = _CAUSES[fault.kind], str(fault)
            if fault.kind is not FaultKind.CONTEXT_FULL or ballot.prompt is not prompt:
                break
            ballot.prompt = await asyncio.to_thread(write_prompt, case, criterion, SMALL)
        except Exception as error:  # noqa: BLE001 - whatever a judge's server sends costs one vote
            ballot.cause, ballot.reason = f"sent something that caused {type(error).__name__}", str(error)
            break
    ballot.reason = clean_text(ballot.reason, judge.endpoint.api_key)[:MAX_REASON_LENGTH]
    if ballot.passed is None:
        log.warning("Judge %s %s on %s/%s: %r", judge.name, ballot.cause, case.question.id, criterion.id, ballot.reason)
    return ballot


async def _ask(ballot: Ballot, reminder: str) -> None:
    prompt = ballot.prompt
    reply = await call_judge(ballot.judge, prompt.instruction, prompt.message + reminder)
    ballot.usage += reply.usage
    ballot.reason = f"Unreadable reply: {reply.text or '(empty)'}"
    # Whatever verdict it holds may be a draft.
    if reply.cut:
        raise UnreadableReply("was cut at the token limit")
    ruling = await asyncio.to_thread(read_ruling, reply.text, prompt.seal, prompt.agent_text)
    ballot.passed, ballot.reason, ballot.cause = ruling.passed, ruling.reason, ""
