"""What scripted judges read and say."""

import json
import re

from tests.support.model_server import Reply

# An outage that asks for no wait, so that the real retries take no time.
OUTAGE = Reply("overloaded", status=503, headers={"Retry-After": "0"})


def seal_of(request):
    return re.search(r'seal\\": \\"(\w+)', json.dumps(request.body))[1]


def boundary_of(request):
    """From the instruction, where the agent's text never stands."""
    instruction = request.messages[0] if request.provider == "openai" else None
    instruction = instruction or request.body.get("system") or request.body["systemInstruction"]
    return re.search(r"<<<DATA (\w+)>>>", json.dumps(instruction))[1]


def ruling(request, verdict, reason="As the reference says.", **options):
    return Reply(json.dumps({"reason": reason, "verdict": verdict, "seal": seal_of(request)}), **options)


def says(verdict, **options):
    return lambda request: ruling(request, verdict, **options)


def _answer(step, request):
    return step(request) if callable(step) else step


def in_turn(*steps):
    """One step a request. The last repeats."""
    left = list(steps)
    return lambda request: _answer(left.pop(0) if len(left) > 1 else left[0], request)


def by_provider(**steps):
    return lambda request: _answer(steps[request.provider], request)
