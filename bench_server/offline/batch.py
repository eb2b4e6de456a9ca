"""Runs a script on each selected question, and grades it as the server would."""

import asyncio
import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from assay_core.errors import InvalidInput
from assay_core.protocol import Grade
from assay_core.validation import some_of
from assay_core.workspace import collect_artifacts, input_paths
from bench_server.blobs import Blobs
from bench_server.catalog import Catalog, official_banks
from bench_server.frozen import FrozenQuestion
from bench_server.grading.grader import Grader, open_grader
from bench_server.offline.records import RECORDS_FILE, Record
from bench_server.offline.script_agent import ScriptAgent
from bench_server.options import Options


async def run_batch(
    options: Options, blobs: Blobs, agent: ScriptAgent, say: Callable[[Record | str], None], *, jobs: int, grade: bool
) -> list[Record]:
    """Each result is appended to the records file as soon as it is known."""
    catalog = Catalog(official_banks(options, blobs))
    for problem in catalog.problems:
        say(f"Warning: {problem}")
    if not (questions := [entry.frozen for entry in catalog.in_order()]):
        raise InvalidInput("No question could be loaded.")
    if grade and not options.judges and (judged := [one.question.id for one in questions if one.needs_judge]):
        raise InvalidInput(
            f"A judge must grade {some_of(judged)}, and there is none. Add --llm-judge PROVIDER/MODEL, "
            "or leave those questions out."
        )
    if scripted := [one.question.id for one in questions if one.question.follow_ups]:
        raise InvalidInput(f"A script answers once, and {some_of(scripted)} has several turns. Use `assay run`.")
    records: list[Record] = []
    turns = asyncio.Semaphore(jobs)

    async def attempt(frozen: FrozenQuestion, grader: Grader | None) -> None:
        async with turns:
            record = await _attempt(frozen, options.store_dir / "workspaces", agent, blobs, grader)
        with (options.store_dir / RECORDS_FILE).open("a", encoding="utf-8") as file:
            file.write(record.line())
        records.append(record)
        say(record)

    async with open_grader(options, blobs) as grader:
        await asyncio.gather(*(attempt(frozen, grader if grade else None) for frozen in questions))
    return records


async def _attempt(
    frozen: FrozenQuestion, root: Path, agent: ScriptAgent, blobs: Blobs, grader: Grader | None
) -> Record:
    question = frozen.question
    folder = root / question.id
    workspace = folder / "workspace"
    inputs = _lay_out(frozen, workspace, blobs)
    run = await agent.run(folder, workspace, question.human_prompt_seed)
    output = run.output
    graded: dict[str, Any] = {}
    if grader:
        files = await asyncio.to_thread(_keep, workspace, inputs, question.human_prompt_seed, blobs)
        graded = _graded(await grader.grade(frozen, output, files, run.duration_ms, output.model_name or ""))
    status = "timeout" if output.timed_out else "error" if output.is_error else "completed"
    return Record(
        question_id=question.id,
        mode=agent.mode,
        repeat_idx=0,
        prompt=question.human_prompt_seed,
        answer=output.answer,
        error=run.error,
        capabilities=list(question.capabilities),
        task_type=question.task_type,
        domain=question.domain,
        model_name=output.model_name,
        duration_ms=run.duration_ms,
        token_usage=output.usage.model_dump(),
        tool_calls=output.tool_calls,
        created_at=datetime.now(UTC),
        **{"run_status": status} | graded,
    )


def _lay_out(frozen: FrozenQuestion, workspace: Path, blobs: Blobs) -> dict[str, str]:
    """Prompts name an input by its declared path or as `inputs/NAME`, so it is put in both places."""
    shutil.rmtree(workspace.parent, ignore_errors=True)
    workspace.mkdir(parents=True)
    inputs = {place: frozen.data[path] for path, place in input_paths(list(frozen.data)).items()} | frozen.data
    for path, blob in inputs.items():
        (workspace / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(blobs.path(blob), workspace / path)
    return inputs


def _keep(workspace: Path, inputs: dict[str, str], prompt: str, blobs: Blobs) -> dict[str, str]:
    """An input that the script changed in place is its work too."""
    files = {}
    for path in collect_artifacts(workspace, [], prompt)[0] if workspace.is_dir() else []:
        with (workspace / path).open("rb") as reader:
            files[path] = blobs.add(reader)
    return {path: blob for path, blob in files.items() if inputs.get(path) != blob}


def _graded(grade: Grade) -> dict[str, Any]:
    fields = grade.model_dump(mode="json", exclude={"question_id", "capability", "domain", "passed"})
    for result in fields["criteria_results"].values():
        result["verify_method"] = result.pop("verify")
    return fields
