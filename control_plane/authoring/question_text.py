"""A draft's YAML: the text that its author edits, and the mapping that is published."""

from collections.abc import Mapping
from typing import Any

import yaml
from pydantic_core import from_json, to_json

from assay_core.bounded_yaml import YamlError, load_yaml
from assay_core.models.text import clean_json
from control_plane.authoring.models import MODEL_WRITTEN

MAX_BYTES = 256 * 2**10


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Long text is folded, so that it fits the editor. Folding changes no character of it.
        style = "|" if "\n" in data else ">" if len(data) > 40 and " " in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=style)


_Dumper.add_representer(str, _Dumper.represent_str)


def to_yaml(question: Mapping[str, Any]) -> str:
    return yaml.dump(_as_json(question), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=52)


def parse(text: str) -> dict[str, Any]:
    """Raises `YamlError`."""
    try:
        source = text.encode()
    except UnicodeError:
        raise YamlError("it holds a character that is not valid Unicode") from None
    if len(source) > MAX_BYTES:
        raise YamlError(f"it is over {MAX_BYTES // 2**10} KiB. Put data in a data file")
    if not isinstance(question := load_yaml(source), dict):
        raise YamlError("a question is a mapping of fields, such as `id: my_question`", 1)
    try:
        return _as_json(question)
    except (ValueError, TypeError):
        raise YamlError("it holds a value that is not text, a number, a list or a mapping") from None


def _as_json(question: Mapping[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = clean_json(from_json(to_json(dict(question))))
    return plain


def marked(question: Mapping[str, Any]) -> dict[str, Any]:
    """With the tag that says that a model wrote it."""
    given = question.get("tags") or []
    tags = given if isinstance(given, list) else [given]
    return {**question, "tags": tags if MODEL_WRITTEN in tags else [*tags, MODEL_WRITTEN]}
