"""What `scores`, `compare`, `explain` and `run --dry-run` print."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from assay_core.terminal import plain
from assay_core.validation import some_of
from control_plane.comparisons.views import CampaignScores, Comparison
from control_plane.comparisons.wording import score_facts, verdict_line

Json = dict[str, Any]
_MAX_NAMED = 30
_MAX_STEPS = 5


def show(reply: Json, lines: Callable[[Json], Iterable[str]], *, as_json: bool) -> None:
    print(json.dumps(reply) if as_json else "\n".join(map(plain, lines(reply))), flush=True)


def forecast_lines(reply: Json) -> list[str]:
    return [f"Questions: {reply['questions']:,}. Attempts: {reply['attempts']:,}. Nothing was run.", *reply["summary"]]


def score_lines(reply: Json) -> Iterator[str]:
    scores = CampaignScores.model_validate(reply)
    yield from _side_by_side({"": scores})
    for row in scores.reliability[1:]:
        yield f"pass@{row.k} {row.pass_at_k:.3f}, pass^{row.k} {row.pass_all_k:.3f}, on {row.questions:,} questions"
    if scores.flaky:
        named = [f"{one.question_id} ({one.passed}/{one.scored})" for one in scores.flaky]
        yield f"Flaky: {some_of(named, _MAX_NAMED)}"


def _side_by_side(sides: dict[str, CampaignScores]) -> Iterator[str]:
    columns = [{"": title, **score_facts(scores)} for title, scores in sides.items()]
    width = max(map(len, columns[0].values())) + 3
    for name in columns[0]:
        if line := (f"{name:<14}" + "".join(f"{column[name]:<{width}}" for column in columns)).rstrip():
            yield line
    yield "Ranges are 95% intervals."


def comparison_lines(reply: Json) -> Iterator[str]:
    comparison = Comparison.model_validate(reply)
    yield verdict_line(comparison)
    for obstacle in comparison.obstacles:
        yield obstacle.message
        yield from (f"  {remedy.command}" for remedy in obstacle.remedies)
    if comparison.to_settle:
        yield comparison.to_settle.advice
    yield from comparison.warnings
    yield ""
    yield from _side_by_side({"Baseline": comparison.baseline, "Candidate": comparison.candidate})
    yield ""
    flaky = {one.question_id for one in comparison.changes if one.flaky}
    for title, ids in (("Gained", comparison.gained), ("Lost", comparison.lost)):
        named = some_of([key + " (flaky)" * (key in flaky) for key in ids], _MAX_NAMED)
        yield f"{title} {len(ids):,}: {named}" if ids else f"{title} none"
    if comparison.lost:
        pair = f"{comparison.baseline.campaign_id[:8]} {comparison.candidate.campaign_id[:8]}"
        yield f"To see why: assay explain {comparison.lost[0]} {pair}"
    yield ""
    yield "Differences in configuration:" if comparison.configuration_differences else "The configuration is the same."
    for one in comparison.configuration_differences:
        yield f"  {one.field}: {_brief(one.baseline)} -> {_brief(one.candidate)}"


def _brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 else f"{text[:200]}…"


def explanation_lines(reply: Json) -> Iterator[str]:
    if not reply["history"]:
        yield f"No campaign has run {reply['question_id']}."
        return
    for entry in reply["history"][:_MAX_NAMED]:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry["created_at"]))
        score = "-" if entry["mean_score"] is None else f"{entry['mean_score']:.3f}"
        passed = f"{entry['passed']}/{entry['scored']} passed" + " (overridden)" * bool(entry["overridden"])
        yield f"{entry['campaign_id'][:8]}  {when}  {score:>5}  {passed}  {entry['name']}"
    flaky = {True: "yes", False: "no", None: "unknown, as no set-up had tried it twice"}
    yield f"Already flaky: {flaky[reply['already_flaky']]}"
    if contrast := reply["contrast"]:
        yield from _contrast_lines(contrast)
    else:
        yield "It takes two campaigns with a score for it to show what changed."


def _contrast_lines(contrast: Json) -> Iterator[str]:
    sides = ("baseline", "candidate")
    if not contrast["same_version"]:
        yield "The question was edited between these attempts."
    for flip in contrast["flipped"]:
        yield f"Criterion {flip['criterion_id']} flipped:"
        for side in sides:
            result = flip[side] or {"passed": None, "reason": "it is not in the grade"}
            word = {True: "passed", False: "failed", None: "not graded"}[result["passed"]]
            yield f"  {side} {word}: {result['reason']}"
    shared = contrast["shared_steps"]
    yield "The transcripts have the same steps." if shared is None else f"The transcripts part at step {shared + 1}:"
    for side in sides:
        attempt = contrast[side]["attempt"]
        yield f"  {side}, attempt {attempt['position'] + 1} of {attempt['campaign_id'][:8]}: {attempt['verdict']}"
        events = [item["event"] for item in contrast[side]["events"] if item["event"]["kind"] != "model_call"]
        for event in events[:_MAX_STEPS]:
            yield f"    {event['kind'].replace('_', ' ')}: {_brief(event['args'] or event['text'])}"
    for file in contrast["files"]:
        if file["change"] != "same":
            yield f"File {file['path']}: {file['change']}{' (only part of the diff follows)' if file['cut'] else ''}"
            yield from (f"  {line}" for line in file["diff"])
