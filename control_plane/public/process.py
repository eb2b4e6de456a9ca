"""Inspect's process, from the control plane's side. `in_inspect.py` is the other."""

import asyncio
import json
import os
import signal
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from assay_core.errors import Unavailable
from assay_core.models.endpoint import PROVIDERS, ModelEndpoint
from assay_core.models.text import clean_json
from control_plane.export.redaction import Redactor, secrets_in

_SCRIPT = Path(__file__).with_name("in_inspect.py")
_LONGEST_MESSAGE = 2**28
_STOP_SECONDS = 25
# What downloads and Docker need. Inspect gets no other variable, and so no key but that of its model.
_PASSED = ("PATH", "HOME", "LANG", "LC_", "XDG_", "HF_", "DOCKER_", "SSL_CERT_", "REQUESTS_CA_", "INSPECT_EVALS_")
_QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1", "AWS_EC2_METADATA_DISABLED": "true"}


def inspect_name(model: ModelEndpoint) -> str:
    return f"{'google' if model.provider == 'gemini' else model.provider}/{model.name}"


def model_options(model: ModelEndpoint) -> dict[str, Any]:
    options: dict[str, Any] = {"model": inspect_name(model), "model_base_url": model.base_url}
    if model.provider == "openai" and model.base_url:
        # As in Assay's own calls: few compatible servers have the Responses API.
        options["model_args"] = {"responses_api": False}
    return options | ({"max_tokens": model.max_tokens} if model.max_tokens else {})


def model_variables(model: ModelEndpoint) -> dict[str, str]:
    """With the URL too, so that a task's own judge does not take the key elsewhere."""
    provider = PROVIDERS[model.provider]
    urls = [provider.url_variable, *(["GOOGLE_BASE_URL"] if model.provider == "gemini" else [])]
    keys = dict.fromkeys(provider.key_variables, model.api_key or "EMPTY")
    return keys | (dict.fromkeys(urls, model.base_url) if model.base_url else {})


class Inspect:
    def __init__(self, process: asyncio.subprocess.Process, scratch: Path, keys: Redactor) -> None:
        self._process = process
        self._scratch = scratch
        self._keys = keys

    def send(self, value: Any) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(value).encode() + b"\n")

    async def receive(self) -> dict[str, Any]:
        assert self._process.stdout
        if not (line := await self._process.stdout.readline()).endswith(b"\n"):
            said = self._keys.text((self._scratch / "output").read_text(errors="replace"))
            raise Unavailable(f"Inspect's process ended before the task did. {said[-500:]}".strip())
        message: dict[str, Any] = self._keys.value(clean_json(json.loads(line), None))
        return message

    def keep_log(self, location: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with (self._scratch / location).open("rb") as source, target.open("wb") as copy:
            copy.writelines(self._keys.stream(iter(lambda: source.read(2**20), b"")))


@asynccontextmanager
async def start_inspect(
    python: Path, job: dict[str, Any], model: ModelEndpoint, environment: Mapping[str, str]
) -> AsyncIterator[Inspect]:
    passed = {
        name: value
        for name, value in environment.items()
        if name.startswith(_PASSED) or name.lower().endswith("_proxy")
    }
    with tempfile.TemporaryDirectory(prefix="assay-inspect-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        # Inspect loads the nearest `.env` above its folder, and keeps traces of its calls in the data folder.
        (scratch / ".env").touch()
        with (scratch / "output").open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                *(python, "-I", _SCRIPT, scratch),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=output,
                cwd=scratch,
                env=passed | _QUIET | {"XDG_DATA_HOME": folder},
                start_new_session=True,
                limit=_LONGEST_MESSAGE,
            )
        try:
            inspect = Inspect(process, scratch, Redactor([model.api_key or "", *secrets_in(passed)]))
            inspect.send(job | {"variables": model_variables(model)})
            yield inspect
        finally:
            assert process.stdin
            process.stdin.close()
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.communicate(), _STOP_SECONDS)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
