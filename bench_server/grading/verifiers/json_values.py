"""Picks values out of parsed JSON."""

from typing import Any


def at_path(document: Any, path: str) -> Any:
    """The value at a path such as `fit.slopes.0` or `fit.slopes[0]`, or None. A key may itself hold dots."""
    if isinstance(document, dict) and path in document:
        return document[path]
    parts = path.removeprefix("$.").replace("[", ".").replace("]", "").strip(".").split(".")
    while parts:
        if isinstance(document, dict):
            length = next((n for n in range(len(parts), 0, -1) if ".".join(parts[:n]) in document), 1)
            document, parts = document.get(".".join(parts[:length])), parts[length:]
        elif isinstance(document, list) and parts[0].removeprefix("-").isdecimal():
            index = int(parts.pop(0))
            document = document[index] if -len(document) <= index < len(document) else None
        else:
            return None
    return document


def under_key(document: Any, key: str) -> list[Any]:
    """The values of `key` at the least depth where it occurs, in order. Case counts only to tell two keys apart."""
    level = [document]
    while level:
        mappings = [node for node in level if isinstance(node, dict)]
        found = [mapping[key] for mapping in mappings if key in mapping] or [
            value for mapping in mappings for name, value in mapping.items() if name.casefold() == key.casefold()
        ]
        if found:
            return found
        containers = (
            node.values() if isinstance(node, dict) else node for node in level if isinstance(node, dict | list)
        )
        level = [child for children in containers for child in children]
    return []
