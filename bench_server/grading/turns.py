"""Takes a conversation apart, so that each turn is graded like a question of its own."""

from collections.abc import Mapping
from dataclasses import dataclass

from assay_core.submission import SubmissionMeta
from bench_server.frozen import FrozenQuestion


@dataclass(frozen=True)
class Turn:
    """It holds nothing that was said or done later."""

    frozen: FrozenQuestion
    meta: SubmissionMeta
    files: Mapping[str, str]
    duration_ms: int
    reached: bool = True


def turns_of(frozen: FrozenQuestion, meta: SubmissionMeta, files: Mapping[str, str], duration_ms: int) -> list[Turn]:
    if not frozen.question.follow_ups:
        return [Turn(frozen, meta, files, duration_ms)]
    shared = {"run_status": meta.run_status, "no_model": meta.no_model}
    work = [
        (
            SubmissionMeta(**dict(turn), **shared),
            {path: files[name] for path, name in turn.files.items()},
            duration_ms if turn.active_ms is None else max(1, turn.active_ms),
        )
        for turn in meta.turns
        # A client that knows nothing of conversations has answered the first turn.
    ] or [(meta, dict(files), duration_ms)]
    return [
        Turn(alone, *work[index]) if index < len(work) else Turn(alone, SubmissionMeta(**shared), {}, 0, reached=False)
        for index, alone in enumerate(questions_by_turn(frozen))
    ]


def questions_by_turn(frozen: FrozenQuestion) -> list[FrozenQuestion]:
    """Each with that turn's criteria, and with what the user has said so far as its prompt."""
    question = frozen.question
    prompts = [question.human_prompt_seed, *question.follow_ups]
    parts = []
    for number, prompt in enumerate(prompts, 1):
        earlier = [f"The user's turn {at}, for context:\n{text}" for at, text in enumerate(prompts[: number - 1], 1)]
        now = f"The user's turn {number}, to which the work below responds:\n{prompt}" if earlier else prompt
        fields = {
            "human_prompt_seed": "\n\n".join([*earlier, now]),
            "follow_ups": [],
            "scoring_checklist": [criterion for criterion in question.scoring_checklist if criterion.turn == number],
        }
        alone = question.model_copy(update=fields)
        parts.append(FrozenQuestion.model_construct(question=alone, data=frozen.data, private=frozen.private))
    return parts
