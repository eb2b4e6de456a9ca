"""An agent that is a script on this machine, called the way the original `mat-bench` calls it."""

import asyncio
import os
import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from assay_core.submission import MAX_META_BYTES, ScriptOutput
from assay_core.validation import describe_errors


@dataclass(frozen=True)
class ScriptRun:
    output: ScriptOutput
    duration_ms: int
    error: str | None


@dataclass(frozen=True)
class ScriptAgent:
    program: str
    environment: Mapping[str, str]
    mode: str
    timeout_seconds: float

    async def run(self, folder: Path, workspace: Path, prompt: str) -> ScriptRun:
        prompt_file, output_file, log_file = folder / "prompt.txt", folder / "output.json", folder / "agent.log"
        prompt_file.write_text(prompt, encoding="utf-8")
        began = time.monotonic()
        exit_code = await self._call(workspace, prompt_file, output_file, log_file)
        error: str | None
        if exit_code is None:
            output, error = ScriptOutput(run_status="timeout"), f"the script ran for over {self.timeout_seconds:g} s"
        else:
            output, unreadable = _read(output_file)
            error = f"the script exited with code {exit_code}; see {log_file}" if exit_code else unreadable
            output.is_error |= error is not None
        return ScriptRun(output, max(1, round((time.monotonic() - began) * 1000)), error)

    async def _call(self, workspace: Path, prompt_file: Path, output_file: Path, log_file: Path) -> int | None:
        """The exit code, or None after the time limit."""
        with log_file.open("wb") as log:
            process = await asyncio.create_subprocess_exec(
                *(self.program, workspace, prompt_file, output_file),
                env={**self.environment, "MAT_BENCH_MODE": self.mode},
                cwd=workspace,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            return await asyncio.wait_for(process.wait(), self.timeout_seconds)
        except TimeoutError:
            return None
        finally:
            # Whatever it left running could change the files while they are graded.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


def _read(file: Path) -> tuple[ScriptOutput, str | None]:
    if not file.is_file() or file.stat().st_size > MAX_META_BYTES:
        return ScriptOutput(), f"the script left no output file of at most {MAX_META_BYTES // 2**20} MiB"
    try:
        return ScriptOutput.model_validate_json(file.read_text(encoding="utf-8-sig", errors="replace")), None
    except ValidationError as invalid:
        return ScriptOutput(), f"the script's output cannot be read: {describe_errors(invalid.errors()[:3])}"
