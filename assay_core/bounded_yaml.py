"""YAML from outside: refused quickly when it is huge, deeply nested or an alias bomb."""

from collections.abc import Sequence
from typing import Any

import yaml

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 40
MAX_NODES = 200_000


class YamlError(ValueError):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def load_yaml(source: bytes) -> Any:
    if len(source) > MAX_BYTES:
        raise YamlError(f"the file is over {MAX_BYTES // 2**20} MiB")
    try:
        _check_shape(source)
        return yaml.load(source, Loader=yaml.CSafeLoader)
    except YamlError:
        raise
    except yaml.MarkedYAMLError as error:
        line = _line(error.problem_mark)
        raise YamlError(f"not valid YAML: {' '.join(filter(None, [error.problem, error.context]))}", line) from None
    except (yaml.YAMLError, ValueError) as error:  # ValueError: a date such as 2026-13-01
        raise YamlError(f"not valid YAML: {' '.join(str(error).split())}") from None


def _line(mark: Any) -> int | None:
    return mark.line + 1 if mark else None


def _check_shape(source: bytes) -> None:
    """Count what loading would build, from the parser's events, before anything is built."""
    nodes = 0
    anchored: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(source, Loader=yaml.CSafeLoader):
        if isinstance(event, yaml.ScalarEvent):
            # Long text counts as several nodes, or aliases could multiply it freely.
            anchored[event.anchor] = size = 1 + len(event.value) // 100
            nodes += size
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, nodes))
            anchored[event.anchor] = MAX_NODES  # an alias to a collection from inside it is endless
            nodes += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, nodes_before = open_collections.pop()
            anchored[anchor] = nodes - nodes_before
        elif isinstance(event, yaml.AliasEvent):
            nodes += anchored.get(event.anchor, 1)
        if len(open_collections) > MAX_DEPTH:
            raise YamlError(f"nested more than {MAX_DEPTH} levels deep", _line(event.start_mark))
        if nodes > MAX_NODES:
            raise YamlError(f"over {MAX_NODES:,} values once aliases are expanded", _line(event.start_mark))


def line_of(source: bytes, location: Sequence[str | int]) -> int:
    """The line of the value at `location` in a document that loads, or of its nearest parent that exists."""
    node = yaml.compose(source, Loader=yaml.CSafeLoader)
    line = node.start_mark.line if node else 0
    for step in location:
        if isinstance(node, yaml.MappingNode) and (pairs := [pair for pair in node.value if pair[0].value == step]):
            key, node = pairs[-1]
            line = key.start_mark.line
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
        else:
            break
    return int(line) + 1
