"""What is wrong with a bank, as far as that shows without running anything but its verifiers."""

import asyncio
from contextlib import suppress
from pathlib import Path

from assay_core.errors import Forbidden, InvalidInput
from assay_core.protocol import BankReport, CheckedQuestion, Finding
from assay_core.submission import SubmissionMeta, Usage
from bench_server.bank import Bank, load_required_bank
from bench_server.blobs import Blobs
from bench_server.frozen import JUDGE, FrozenQuestion
from bench_server.grading.grader import Grader
from bench_server.grading.turns import questions_by_turn
from bench_server.grading.verifiers.base import Verdict, Verifier
from bench_server.grading.verifiers.registry import UnusableReference, build_verifier
from bench_server.tokens import OPERATOR

# An empty submission scores 0 by rule, so doing nothing has to say something.
_IDLE_ANSWERS = {"gives up": "Sorry.", "repeats the prompt": None}
_NEED_A_SERVICE = {JUDGE, "checkcif_no_a_alerts"}


class BankChecker:
    def __init__(self, blobs: Blobs, grader: Grader) -> None:
        self._blobs = blobs
        self._grader = grader

    async def check(self, token_id: str, folder: Path) -> BankReport:
        if token_id != OPERATOR:
            raise Forbidden("Only the operator's token may name a folder on the server.")
        try:
            bank = await asyncio.to_thread(load_required_bank, folder, self._blobs)
        except OSError as error:
            raise InvalidInput(f"The bank cannot be read: {error}.") from None
        findings = [
            Finding(file=problem.file, line=problem.line, question_id=problem.question_id, message=problem.summary)
            for problem in bank.problems
        ]
        for question_id, frozen in bank.questions.items():
            findings += [_finding(bank, question_id, message) for message in await self._faults(frozen)]
        questions = [
            CheckedQuestion(question_id=question_id, file=bank.sources[question_id], solved=bool(frozen.solution))
            for question_id, frozen in bank.questions.items()
        ]
        return BankReport(questions=questions, findings=findings)

    async def _faults(self, frozen: FrozenQuestion) -> list[str]:
        question = frozen.question
        if not question.follow_ups:
            return await self._faults_of_turn(frozen, question.human_prompt_seed)
        turns = zip(questions_by_turn(frozen), [question.human_prompt_seed, *question.follow_ups], strict=True)
        return [
            f"turn {number} {fault}"
            for number, (turn, prompt) in enumerate(turns, 1)
            if turn.question.scoring_checklist
            for fault in await self._faults_of_turn(turn, prompt)
        ]

    async def _faults_of_turn(self, frozen: FrozenQuestion, prompt: str) -> list[str]:
        question = frozen.question
        verifiers = _usable_verifiers(frozen)
        # Loading does not look for these, since that takes heavy libraries.
        unwinnable = {name: "; ".join(await asyncio.to_thread(one.slow_problems)) for name, one in verifiers.items()}
        inputs = {file.filename: frozen.data[file.path] for file in frozen.data_files}
        idling = []
        for behaviour, answer in _IDLE_ANSWERS.items():
            meta = SubmissionMeta(answer=answer or prompt, num_turns=1, usage=Usage(total_tokens=1))
            verdicts = await self._grader.verdicts(frozen, meta, inputs, 1)
            # Some faults show only in grading, such as a query that does not run.
            unwinnable |= {name: _in_full(verdicts[name]) for name in verifiers if verdicts[name].passed is None}
            # A judge is not paid for here, and is taken to see through it.
            if all(one.verify != JUDGE and verdicts[one.id].passed for one in question.scoring_checklist):
                idling = [f"is passed by doing nothing: an agent {behaviour}, returns its inputs and meets everything"]
                break
        return [f"cannot be scored: criterion {name}: {why}" for name, why in unwinnable.items() if why] + idling


def _usable_verifiers(frozen: FrozenQuestion) -> dict[str, Verifier]:
    """By criterion id. Loading has reported the unusable ones."""
    verifiers = {}
    for criterion in frozen.question.scoring_checklist:
        if criterion.verify not in _NEED_A_SERVICE:
            with suppress(UnusableReference):
                verifiers[criterion.id] = build_verifier(criterion, frozen.question.reference_for(criterion))
    return verifiers


def _in_full(verdict: Verdict) -> str:
    return f"{verdict.reason} ({verdict.expected})" if verdict.expected else verdict.reason


def _finding(bank: Bank, question_id: str, message: str) -> Finding:
    return Finding(file=bank.sources[question_id], question_id=question_id, message=f"{question_id} {message}")
