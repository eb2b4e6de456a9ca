"""Writes `config.yaml`, keeping the comments and order that a person gave it."""

import io
from collections.abc import Mapping
from functools import reduce
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from assay_core.paths import write_atomically
from control_plane.bench_tokens import save_token
from control_plane.home import Home
from control_plane.settings import assign, read_config, validate_settings


def change_settings(home: Home, changes: Mapping[str, Any]) -> None:
    """All of `changes` or none. An empty value removes its key."""
    values = read_config(home.config)
    old_server = dict(values["benchmark"]) if isinstance(values.get("benchmark"), dict) else {}
    changes = {key: None if value == "" else value for key, value in changes.items()}
    for key, value in changes.items():
        assign(values, key, value)
    typed = validate_settings(values, "Nothing was changed").model_dump()

    old_url, old_token = str(old_server.get("server_url") or "").rstrip("/"), old_server.get("token")
    if old_url and old_token and typed["benchmark"]["server_url"] != old_url and "benchmark.token" not in changes:
        # The token is the old server's. It is put aside, since campaigns that ran there still need it.
        save_token(home, old_url, str(old_token))
        changes["benchmark.token"] = None

    _write(home, {key: value and reduce(dict.__getitem__, key.split("."), typed) for key, value in changes.items()})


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
