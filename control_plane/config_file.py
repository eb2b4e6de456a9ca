"""Writes `config.yaml`, keeping the comments and order that a person gave it."""

import copy
import io
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from assay_core.paths import write_atomically
from control_plane.bench_tokens import save_token
from control_plane.home import Home
from control_plane.settings import assign, key_path, read_config, validate_settings


def change_settings(home: Home, changes: Mapping[str, Any]) -> list[str]:
    """All of `changes` or none. An empty value removes its key. Returns the secrets that had to go."""
    before = read_config(home.config)
    values = copy.deepcopy(before)
    changes = {key: None if value in ("", []) else value for key, value in changes.items()}
    for key, value in changes.items():
        assign(values, key, value)
    typed = validate_settings(values, "Nothing was changed").model_dump(mode="json")

    old_url, old_token = _at(before, "benchmark.server_url"), _at(before, "benchmark.token")
    if old_url and old_token and _at(typed, "benchmark.server_url") != (old_url := str(old_url).rstrip("/")):
        # The token is the old server's. It is put aside, since campaigns that ran there still need it.
        save_token(home, old_url, str(old_token))
        changes.setdefault("benchmark.token", None)
    moved = [
        f"{section}.api_key"
        for section in ("llm", "session_question_generator", *(f"models.{name}" for name in typed["models"]))
        if f"{section}.api_key" not in changes and _key_would_move(_at(before, section), _at(typed, section))
    ]
    _write(
        home, {key: None if value is None else _at(typed, key) for key, value in changes.items()} | dict.fromkeys(moved)
    )
    return moved


def _at(values: Any, key: str) -> Any:
    for step in key_path(key):
        values = values.get(step) if isinstance(values, dict) else None
    return values


def _key_would_move(old: Any, new: Any) -> bool:
    """A key that was stored for one endpoint is not handed to another."""

    def endpoint(model: Any) -> tuple[str, str]:
        return str(model.get("model")).partition("/")[0], str(model.get("base_url") or "").rstrip("/")

    return bool(_at(old, "api_key") and _at(old, "model")) and endpoint(old) != endpoint(new)


def _write(home: Home, changes: Mapping[str, Any]) -> None:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.allow_duplicate_keys = True
    text = home.config.read_text(encoding="utf-8-sig") if home.config.exists() else ""
    document = yaml.load(text)
    output = io.StringIO()
    if document is None:
        # The parser drops comments that stand alone.
        document = {}
        output.write(text.rstrip() + "\n" if text.strip() else "")
    for key, value in changes.items():
        # Quoted, since the reader follows YAML 1.1 and would take `no` or `1:30` for something else.
        assign(document, key, DoubleQuotedScalarString(value) if isinstance(value, str) else value)
    yaml.dump(document, output)
    write_atomically(home.config.resolve(), output.getvalue())
