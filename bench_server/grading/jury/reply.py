"""Reads a judge's verdict out of its reply. In doubt there is no verdict, never a guessed one."""

import json
import re
from dataclasses import dataclass
from typing import Any

MAX_REPLY_LENGTH = 200_000
# Each costs a pass over the reply.
MAX_BROKEN_OBJECTS = 100

_VERDICT_KEYS = ("verdict", "criterion_met", "pass")
_WORDS = dict.fromkeys(("pass", "passed", "true", "yes", "1"), True)
_WORDS |= dict.fromkeys(("fail", "failed", "false", "no", "0"), False)
_VERDICT_FIELD = re.compile(rf"""["']({"|".join(_VERDICT_KEYS)})["']\s*:""", re.IGNORECASE)
_OBJECT_START = re.compile(r'\{\s*"')
# Some servers leave a reasoning model's drafts in the reply.
_THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
# Judges write LaTeX such as \AA into their reasons without escaping it.
_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')


class UnreadableReply(Exception):
    """The message completes the sentence "The reply ..."."""


@dataclass(frozen=True)
class Ruling:
    passed: bool
    reason: str


@dataclass(frozen=True)
class _Object:
    source: str
    # Pairs, since a key may be given twice.
    fields: list[tuple[str, Any]]

    def pairs(self, *keys: str) -> list[tuple[str, str]]:
        """Nested values count as blank."""
        found = [(key, value) for key, value in self.fields if key.lower() in keys]
        return [(key, "" if isinstance(value, list) else str(value)) for key, value in found]

    def values(self, *keys: str) -> list[str]:
        return [value for _, value in self.pairs(*keys)]


def read_ruling(reply: str, seal: str, agent_text: str) -> Ruling:
    """A verdict with the seal is the judge's own. Without it, one that the agent also wrote may be a quotation."""
    if len(reply) > MAX_REPLY_LENGTH:
        raise UnreadableReply(f"is longer than {MAX_REPLY_LENGTH} characters")
    objects, prose = _split(_BACKSLASH.sub(lambda found: found[1] or r"\\", _THINKING.sub("", reply)))
    verdicts = [found for found in objects if found.values(*_VERDICT_KEYS)]
    own = [found for found in verdicts if seal in found.values("seal")]
    if not own:
        # The objects that did parse may be pieces of the broken one.
        if _VERDICT_FIELD.search(prose):
            raise UnreadableReply("holds a verdict that is not valid JSON")
        agent_letters = _letters(agent_text)
        own = [found for found in verdicts if not _is_quoted(found, agent_letters)]
    if not own:
        raise UnreadableReply("lacks the seal and may only quote the agent" if verdicts else "holds no verdict")
    outcomes = {_WORDS.get(value.strip().lower()) for found in own for value in found.values(*_VERDICT_KEYS)}
    if None in outcomes:
        raise UnreadableReply("holds a verdict that is neither pass nor fail")
    if len(outcomes) > 1:
        raise UnreadableReply("holds verdicts that conflict")
    return Ruling(True in outcomes, " ".join(own[-1].values("reason")) or own[-1].source)


def _split(text: str) -> tuple[list[_Object], str]:
    """The outermost JSON objects, and the text around them."""
    decoder = json.JSONDecoder(object_pairs_hook=list, strict=False)
    objects, prose = [], []
    position = broken = 0
    for start in (found.start() for found in _OBJECT_START.finditer(text)):
        if start < position:
            continue
        try:
            fields, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            if (broken := broken + 1) > MAX_BROKEN_OBJECTS:
                raise UnreadableReply("is full of broken JSON") from None
        else:
            objects.append(_Object(text[start:end], fields))
            prose.append(text[position:start])
            position = end
    return objects, "".join(prose) + text[position:]


def _is_quoted(found: _Object, agent_letters: str) -> bool:
    """Also when the judge has laid it out anew, or has shortened or reworded its reason."""
    pieces = [found.source, *(key + value for key, value in found.pairs(*_VERDICT_KEYS))]
    return any(_letters(piece) in agent_letters for piece in pieces)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
