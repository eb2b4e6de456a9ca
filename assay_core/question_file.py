"""Writes `question.yaml` files by the thousand."""

from collections.abc import Mapping
from typing import Any

import yaml

_OWN_FIELDS = ("id", "intent", "human_prompt_seed", "reference_answers")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    return yaml.ScalarNode("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _text)


def dump_yaml(document: Any) -> bytes:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, encoding="utf-8", width=120)


class QuestionWriter:
    """Dumping is most of the time that a large bank takes, so what its questions have in common is dumped once."""

    def __init__(self) -> None:
        self._common: dict[str, bytes] = {}

    def dump(self, question: Mapping[str, Any]) -> bytes:
        own = {name: value for name, value in question.items() if name in _OWN_FIELDS}
        rest = {name: value for name, value in question.items() if name not in _OWN_FIELDS}
        if (key := repr(rest)) not in self._common:
            self._common[key] = dump_yaml(rest)
        # A text that ends in blank lines makes the dumper close the document.
        head = dump_yaml(own)
        return dump_yaml(dict(question)) if head.endswith(b"\n...\n") else head + self._common[key]
