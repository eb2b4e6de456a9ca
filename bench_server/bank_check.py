"""What is wrong with a bank, as far as that shows without running anything but its verifiers."""

import asyncio
from pathlib import Path

from assay_core.errors import Forbidden
from assay_core.protocol import BankReport, CheckedQuestion, Finding
from assay_core.submission import SubmissionMeta, Usage
from bench_server.bank import Bank, load_required_bank
from bench_server.blobs import Blobs
from bench_server.frozen import JUDGE, FrozenQuestion
from bench_server.grading.grader import Grader
from bench_server.grading.verifiers.registry import UnusableReference, build_verifier
from bench_server.tokens import OPERATOR

# An empty submission scores 0 by rule, so doing nothing has to say something.
_IDLE_ANSWERS = {"gives up": "Sorry.", "repeats the prompt": None}


class BankChecker:
    def __init__(self, blobs: Blobs, grader: Grader) -> None:
        self._blobs = blobs
        self._grader = grader

    async def check(self, token_id: str, folder: Path) -> BankReport:
        if token_id != OPERATOR:
            raise Forbidden("Only the operator's token may name a folder on the server.")
        bank = await asyncio.to_thread(load_required_bank, folder, self._blobs)
        findings = [
            Finding(file=problem.file, line=problem.line, question_id=problem.question_id, message=problem.summary)
            for problem in bank.problems
        ]
        for question_id, frozen in bank.questions.items():
            messages = await asyncio.to_thread(_unwinnable, frozen) + await self._passed_by_idling(frozen)
            findings += [_finding(bank, question_id, message) for message in messages]
        questions = [
            CheckedQuestion(question_id=question_id, file=bank.sources[question_id], solved=bool(frozen.solution))
            for question_id, frozen in bank.questions.items()
        ]
        return BankReport(questions=questions, findings=findings)

    async def _passed_by_idling(self, frozen: FrozenQuestion) -> list[str]:
        question = frozen.question
        inputs = {file.filename: frozen.data[file.path] for file in frozen.data_files}
        for behaviour, answer in _IDLE_ANSWERS.items():
            meta = SubmissionMeta(answer=answer or question.human_prompt_seed, num_turns=1, usage=Usage(total_tokens=1))
            verdicts = await self._grader.verdicts(frozen, meta, inputs, 1)
            # A judge is not paid for here, and is taken to see through it.
            if all(one.verify != JUDGE and verdicts[one.id].passed for one in question.scoring_checklist):
                return [f"is passed by doing nothing: an agent {behaviour}, hands back its inputs and meets everything"]
        return []


def _unwinnable(frozen: FrozenQuestion) -> list[str]:
    """The faults of references that loading does not look for, since that takes heavy libraries."""
    messages = []
    for criterion in frozen.question.scoring_checklist:
        try:
            verifier = build_verifier(criterion, frozen.question.reference_for(criterion))
        except UnusableReference:
            continue  # loading has reported it
        messages += [f"cannot be scored: criterion {criterion.id}: {problem}" for problem in verifier.slow_problems()]
    return messages


def _finding(bank: Bank, question_id: str, message: str) -> Finding:
    return Finding(file=bank.sources[question_id], question_id=question_id, message=f"{question_id} {message}")
