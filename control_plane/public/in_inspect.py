"""Runs one task. This is a script for Inspect's Python, so it imports nothing of Assay's.

Standard input brings the job, then the number of each request that is granted. Its end means stop, whether the
control plane closed it or died. Standard output takes one JSON message a line.
"""

import asyncio
import itertools
import json
import math
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

# For Inspect to take down its containers.
_GRACE_SECONDS = 20
_WORDS = {"C", "I", "P", "N", "yes", "no", "true", "false"}


class Channel:
    def __init__(self, scratch: str) -> None:
        self._out = os.fdopen(os.dup(1), "w")
        self._in = os.fdopen(os.dup(0))
        # Tasks and their children print and read as they like.
        os.dup2(2, 1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._scratch = scratch
        self._numbers = itertools.count()
        self._waiting: dict[int, Callable[[], object]] = {}
        self.job = json.loads(self._in.readline())
        self.has_containers = False
        self.idle = threading.Event()

    def tell(self, kind: str, **fields: Any) -> None:
        try:
            print(json.dumps({"kind": kind, **fields}, default=str), file=self._out, flush=True)
        except BrokenPipeError:
            return

    async def ask(self, kind: str, **fields: Any) -> None:
        number, granted, loop = next(self._numbers), asyncio.Event(), asyncio.get_running_loop()
        self._waiting[number] = lambda: loop.call_soon_threadsafe(granted.set)
        self.tell(kind, number=number, **fields)
        await granted.wait()

    def listen(self) -> None:
        try:
            for line in self._in:
                self._waiting.pop(int(line))()
            if self.has_containers and not self.idle.is_set():
                os.kill(os.getpid(), signal.SIGINT)
                self.idle.wait(_GRACE_SECONDS)
        finally:
            # Inspect's log is in there, and may quote a key.
            shutil.rmtree(self._scratch, ignore_errors=True)
            os.killpg(0, signal.SIGKILL)


def usage_of(usage: Any) -> dict[str, int]:
    read, written = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
    return {
        # Inspect counts cached tokens apart.
        "prompt_tokens": usage.input_tokens + read + written,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
        "cache_read_tokens": read,
        "cache_write_tokens": written,
        "reasoning_tokens": usage.reasoning_tokens or 0,
    }


def number_of(value: Any) -> float | None:
    """Inspect's own conversion, but for what it cannot read, which it would count as 0."""
    from inspect_ai.scorer import value_to_float

    try:
        is_word = isinstance(value, str) and not _WORDS.isdisjoint({value, value.lower()})
        number = float(value_to_float()(value) if is_word else value)
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None


def scores_of(sample: Any) -> Iterator[dict[str, Any]]:
    for scorer, score in (sample.scores or {}).items():
        several = len(sample.scores) > 1
        values = score.value if isinstance(score.value, dict) else {None: score.value}
        for key, value in values.items():
            name = scorer if key is None else f"{scorer}.{key}" if several else key
            yield {"name": name, "value": number_of(value), "shown": str(value), "reason": score.explanation or ""}


def events_of(sample: Any) -> Iterator[dict[str, Any]]:
    """The conversation, each reply after the call that made it. Other calls, such as a judge's, come last."""
    calls = [event for event in sample.events if event.event == "model" and event.output.usage]
    by_reply = {call.output.message.id if call.output.choices else id(call): call for call in calls}

    def called(call: Any) -> dict[str, Any]:
        fields = {"usage": usage_of(call.output.usage), "duration_ms": round((call.working_time or 0) * 1000)}
        return {"kind": "model_call", "time": call.timestamp.timestamp(), "model": call.model, **fields}

    for message in sample.messages:
        if message.role == "system":
            yield {"kind": "notice", "text": f"System prompt: {message.text}"}
        elif message.role == "user":
            yield {"kind": "user", "text": message.text}
        elif message.role == "tool":
            result = {"text": message.error.message if message.error else message.text, "succeeded": not message.error}
            yield {"kind": "tool_result", "call_id": message.tool_call_id, "tool_name": message.function, **result}
        else:
            if call := by_reply.pop(message.id, None):
                yield called(call)
            for part in [] if isinstance(message.content, str) else message.content:
                if part.type == "reasoning" and (thought := part.summary if part.redacted else part.reasoning):
                    yield {"kind": "thinking", "text": thought}
            if message.text:
                yield {"kind": "message", "text": message.text}
            for use in message.tool_calls or []:
                yield {"kind": "tool_call", "call_id": use.id, "tool_name": use.function, "args": use.arguments}
    yield from map(called, by_reply.values())


def report_to(channel: Channel) -> None:
    from inspect_ai.hooks import Hooks, hooks

    current: ContextVar[tuple[str, int] | None] = ContextVar("sample", default=None)

    class Reporter(Hooks):  # type: ignore[misc]
        async def on_task_start(self, data: Any) -> None:
            spec = data.spec
            await channel.ask(
                "plan",
                samples=list(map(str, spec.dataset.sample_ids)),
                epochs=spec.config.epochs or 1,
                version=str(spec.task_version),
                packages=spec.packages,
                python=sys.version.split()[0],
            )

        async def on_sample_init(self, data: Any) -> None:
            current.set((str(data.summary.id), data.summary.epoch))
            await channel.ask("begin", sample=current.get())

        async def on_before_model_generate(self, data: Any) -> None:
            await channel.ask("call", sample=current.get())

        async def on_model_usage(self, data: Any) -> None:
            channel.tell("usage", sample=current.get(), model=data.model_name, usage=usage_of(data.usage))

        async def on_sample_end(self, data: Any) -> None:
            sample = data.sample
            prompt = sample.input if isinstance(sample.input, str) else "\n\n".join(one.text for one in sample.input)
            channel.tell(
                "end",
                sample=(str(sample.id), sample.epoch),
                prompt=prompt,
                answer=sample.output.completion,
                error=sample.error and sample.error.message,
                limit=sample.limit and sample.limit.type,
                cut=bool(sample.output.choices) and sample.output.stop_reason in ("max_tokens", "model_length"),
                seconds=sample.working_time or 0,
                scores=list(scores_of(sample)),
                events=list(events_of(sample)),
            )

    hooks(name="assay", description="Reports to Assay")(Reporter)


def guard_sandboxes(channel: Channel) -> None:
    """A sample may name a sandbox of its own, so the guard is on the sandboxes and not on the task."""
    from inspect_ai.util._sandbox.docker.docker import DockerSandboxEnvironment
    from inspect_ai.util._sandbox.local import LocalSandboxEnvironment

    start_docker = DockerSandboxEnvironment.task_init

    async def note(*arguments: Any, **options: Any) -> None:
        channel.has_containers = True
        await start_docker(*arguments, **options)

    async def refuse(*arguments: Any, **options: Any) -> None:
        raise RuntimeError(
            "This task would run the model's commands on the server itself, in Inspect's `local` sandbox. "
            "An admin may allow that with `unconfined`."
        )

    DockerSandboxEnvironment.task_init = note
    if not channel.job["unconfined"]:
        LocalSandboxEnvironment.task_init = LocalSandboxEnvironment.sample_init = refuse


def run(channel: Channel) -> None:
    job = channel.job
    os.environ.update(job["variables"])
    import inspect_ai

    report_to(channel)
    guard_sandboxes(channel)
    (log,) = inspect_ai.eval(
        f"inspect_evals/{job['task']}",
        **job["options"],
        display="none",
        fail_on_error=False,
        max_retries=6,
        log_dir="logs",
        log_format="json",
        log_realtime=False,
        # A JSON log is written whole at each flush.
        log_buffer=10**9,
    )
    metrics = {
        f"{score.name}.{name}": value
        for score in (log.results.scores if log.results else [])
        for name, metric in score.metrics.items()
        if (value := number_of(metric.value)) is not None
    }
    channel.tell("done", log=log.location, metrics=metrics, error=log.error and log.error.message)


def main() -> None:
    channel = Channel(sys.argv[1])
    listener = threading.Thread(target=channel.listen)
    listener.start()
    try:
        run(channel)
    except BaseException as error:  # noqa: BLE001
        channel.tell("done", error=f"{type(error).__name__}: {error}")
    channel.idle.set()
    listener.join()


if __name__ == "__main__":
    main()
