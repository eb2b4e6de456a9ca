"""The built-in agent's tools. Each acts through the sandbox; none opens a file on the host."""

import time
from abc import abstractmethod
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from assay_core.models.replies import UNREADABLE_ARGUMENTS
from control_plane.attempt.agents.base import Attempt
from control_plane.attempt.clock import milliseconds_since
from control_plane.attempt.sandbox.base import CommandResult, Sandbox

MAX_SHOWN_BYTES = 16_000
_MAX_EDITED_BYTES = 8 * 2**20
# Linux passes no argument of 128 KiB or more to a program.
_MAX_ARGUMENT_BYTES = 120_000
# A FIFO or a device would keep the tool waiting until the attempt's time is up.
_REQUIRE_FILE = '[ -f "$1" ] || { printf "%s does not exist or is not a regular file.\\n" "$1" >&2; exit 1; }; '
_READ = _REQUIRE_FILE + 'sed -n "$2" < "$1"'
_WRITE = f'if [ -e "$1" ]; then {_REQUIRE_FILE} fi; mkdir -p -- "$(dirname -- "$1")" && cat > "$1"'


class ToolFailed(Exception):
    """The message is for the model."""


def _passable(text: str) -> str:
    if "\0" in text:
        raise ValueError("it cannot hold a NUL character")
    if len(text.encode()) > _MAX_ARGUMENT_BYTES:
        raise ValueError(f"it is longer than {_MAX_ARGUMENT_BYTES} bytes; put long text in a file with write_file")
    return text


Argument = Annotated[str, AfterValidator(_passable)]
FilePath = Annotated[Argument, Field(description="Absolute, or relative to the workspace.")]


class Tool(BaseModel):
    """The fields are the tool's arguments, and the docstring is what the model reads about it."""

    @abstractmethod
    async def run(self, sandbox: Sandbox) -> str: ...


class Bash(Tool):
    """Run a bash command in the workspace and return its output. Every call starts a new shell: files stay, but
    variables, the current directory and background processes do not. Long output is cut in the middle."""

    command: Argument

    async def run(self, sandbox: Sandbox) -> str:
        return describe(_succeeded(await sandbox.run(["bash", "-c", "--", self.command], keep=MAX_SHOWN_BYTES)))


class ReadFile(Tool):
    """Read a text file, or some of its lines. Long output is cut in the middle."""

    path: FilePath
    start_line: int = Field(default=1, ge=1, description="The first line to read, counted from 1.")
    line_count: int = Field(default=0, ge=0, description="How many lines to read; 0 reads to the end.")

    async def run(self, sandbox: Sandbox) -> str:
        last = self.start_line + self.line_count - 1
        lines = f"{self.start_line},{last}p;{last}q" if self.line_count else f"{self.start_line},$p"
        return describe(await _script(sandbox, _READ, self.path, lines))


class WriteFile(Tool):
    """Create or replace a text file, and any folders that lead to it."""

    path: FilePath
    content: str

    async def run(self, sandbox: Sandbox) -> str:
        content = self.content.encode()
        await _script(sandbox, _WRITE, self.path, stdin=content)
        return f"Wrote {len(content)} bytes to {self.path}."


class EditFile(Tool):
    """Replace one passage of a file. `old_text` must occur exactly once, white space included."""

    path: FilePath
    old_text: str = Field(min_length=1)
    new_text: str

    async def run(self, sandbox: Sandbox) -> str:
        content = (await _script(sandbox, _READ, self.path, "p", keep=_MAX_EDITED_BYTES)).stdout
        if content.cut:
            raise ToolFailed(f"{self.path} is larger than {_MAX_EDITED_BYTES // 2**20} MiB. Edit it with bash.")
        old, new = self.old_text.encode(), self.new_text.encode()
        if (count := content.data.count(old)) != 1:
            raise ToolFailed(f"old_text occurs {count} times in {self.path}, and must occur once. Nothing changed.")
        await _script(sandbox, _WRITE, self.path, stdin=content.data.replace(old, new))
        return f"Edited {self.path}."


TOOLS: dict[str, type[Tool]] = {"bash": Bash, "read_file": ReadFile, "write_file": WriteFile, "edit_file": EditFile}


async def call_tool(attempt: Attempt, call_id: str, name: str, args: dict[str, Any]) -> str:
    """Run and record a call. Whatever is wrong with it becomes the reply; only a sandbox fault is raised."""
    async with attempt.tool_order:
        start = time.monotonic()
        try:
            text, succeeded = await _parse(name, args).run(attempt.sandbox), True
        except ToolFailed as failure:
            text, succeeded = str(failure), False
        attempt.transcript.tool_result(call_id, text, succeeded=succeeded, duration_ms=milliseconds_since(start))
        return text


def describe(result: CommandResult) -> str:
    sections = [result.stdout.text]
    if result.stderr.size:
        sections.append(f"[stderr]\n{result.stderr.text}")
    if result.limit:
        sections.append(f"[{result.limit}]")
    if result.exit_code:
        sections.append(f"[exit code {result.exit_code}]")
    return "\n".join(filter(None, sections)) or "[no output]"


def _parse(name: str, args: dict[str, Any]) -> Tool:
    if name not in TOOLS:
        raise ToolFailed(f"There is no tool {name!r}. The tools are {', '.join(TOOLS)}.")
    if UNREADABLE_ARGUMENTS in args:
        raise ToolFailed(f"The arguments were not a valid JSON object. Call {name} again with one.")
    try:
        return TOOLS[name].model_validate(args)
    except ValidationError as error:
        problems = "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        raise ToolFailed(f"Wrong arguments for {name}. {problems}.") from error


async def _script(
    sandbox: Sandbox, script: str, *arguments: str, stdin: bytes = b"", keep: int = MAX_SHOWN_BYTES
) -> CommandResult:
    return _succeeded(await sandbox.run(["sh", "-c", script, "sh", *arguments], stdin=stdin, keep=keep))


def _succeeded(result: CommandResult) -> CommandResult:
    if result.exit_code:
        raise ToolFailed(describe(result))
    return result
