"""Grades right, empty and wrong work against a draft. Its files live in a scratch folder until the reply."""

import asyncio
import io
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from assay_core.drafting import QUESTION_FILES, SUBMITTED_FILES, Proof, ProofRequest, Trial
from assay_core.file_text import Unreadable, read_text
from assay_core.submission import SubmissionMeta, Usage
from bench_server.blobs import Blobs
from bench_server.custom_banks import publishable_id, stage
from bench_server.drafts.key_values import altered_copies, leaks
from bench_server.frozen import FrozenQuestion
from bench_server.grading import score
from bench_server.grading.grader import Grader
from bench_server.grading.verifiers.base import Verdict

_MAX_TEXT_BYTES = 2**20
_SHOWN_CHARACTERS = 4000
_NO_WORK = SubmissionMeta(num_turns=1, usage=Usage(total_tokens=1))


async def prove(grader: Grader, request: ProofRequest, files: Mapping[str, BinaryIO]) -> Proof:
    own, submitted = _under(QUESTION_FILES, files), _under(SUBMITTED_FILES, files)
    publishable_id(request.question, own)
    with tempfile.TemporaryDirectory(prefix="assay-proof-") as scratch:
        blobs = Blobs(Path(scratch, "blobs"))
        # Alone in its parent, which is as far as a question's paths may reach.
        frozen = await asyncio.to_thread(stage, Path(scratch, "bank", "draft"), request.question, own, blobs)
        work = await asyncio.to_thread(lambda: {path: blobs.add(file) for path, file in submitted.items()})
        prover = _Prover(grader.over(blobs), blobs, frozen)
        trials = [await prover.empty(), await prover.idle()]
        if request.source:
            source, *altered = await prover.source_and_copies(request.source, work)
            trials = [source, *trials, *altered]
        given_away = await asyncio.to_thread(lambda: leaks(frozen.question, prover.texts(frozen.data)))
    aimed_at = {name for trial in trials for name in trial.aimed_at}
    unaltered = [one.id for one in frozen.question.scoring_checklist if one.id not in aimed_at]
    return Proof(trials=trials, leaks=given_away, unaltered=unaltered)


def _under(folder: str, files: Mapping[str, BinaryIO]) -> dict[str, BinaryIO]:
    return {name.removeprefix(folder): file for name, file in files.items() if name.startswith(folder)}


class _Prover:
    def __init__(self, grader: Grader, blobs: Blobs, frozen: FrozenQuestion) -> None:
        self._grader = grader
        self._blobs = blobs
        self._frozen = frozen

    async def empty(self) -> Trial:
        """Grading fails an empty submission by rule, which proves nothing. Here the verifiers really see one."""
        question = self._frozen.question
        verdicts = await self._grader.verdicts(self._frozen, _NO_WORK, {}, 1)
        unasked = Verdict(False, "A judge is not asked about an empty submission.")
        results = [score.result(one, verdicts.get(one.id, unasked)) for one in question.scoring_checklist]
        return Trial(kind="empty", label="Empty", answer="", grade=score.grade(question, _NO_WORK, results))

    async def idle(self) -> Trial:
        meta = _NO_WORK.model_copy(update={"answer": self._frozen.question.human_prompt_seed})
        inputs = {file.filename: self._frozen.data[file.path] for file in self._frozen.data_files}
        return await self._trial("idle", "Prompt and inputs handed back", meta, inputs)

    async def source_and_copies(self, meta: SubmissionMeta, files: dict[str, str]) -> list[Trial]:
        trials = [await self._trial("source", "The source's own work", meta, files)]
        copies = await asyncio.to_thread(lambda: altered_copies(self._frozen.question, meta.answer, self.texts(files)))
        for copy in copies:
            changed = {path: self._blobs.add(io.BytesIO(text.encode())) for path, text in copy.files.items()}
            wrong = meta.model_copy(update={"answer": copy.answer})
            trials.append(trial := await self._trial("altered", copy.label, wrong, files | changed))
            trial.aimed_at = sorted(copy.aimed_at)
        return trials

    def texts(self, files: Mapping[str, str]) -> dict[str, str]:
        found = {}
        for path, blob in files.items():
            if self._blobs.path(blob).stat().st_size <= _MAX_TEXT_BYTES:
                with suppress(Unreadable):
                    found[path] = read_text(self._blobs.path(blob))
        return found

    async def _trial(self, kind: str, label: str, meta: SubmissionMeta, files: Mapping[str, str]) -> Trial:
        grade = await self._grader.grade(self._frozen, meta, files, meta.active_ms or 1)
        shown = meta.answer[-_SHOWN_CHARACTERS:]
        return Trial.model_validate({"kind": kind, "label": label, "answer": shown, "grade": grade})
