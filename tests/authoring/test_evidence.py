"""Reading a saved ADK session, and reducing work to evidence."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_core.errors import InvalidInput
from control_plane.authoring.adk_session import read_adk_session
from control_plane.authoring.evidence import evidence_of
from control_plane.authoring.models import Source
from control_plane.authoring.scrubbing import Scrubber
from control_plane.authoring.sources import Recording

SAVED = Path(__file__).with_name("adk_session.json").read_text(encoding="utf-8")
NAMES = st.sampled_from(["text", "functionCall", "function_response", "executableCode", "name", "id", "response"])
VALUES = st.recursive(st.none() | st.text(max_size=3) | st.integers(), lambda inner: st.dictionaries(NAMES, inner))


def recording(content):
    return Recording(Source(), "owner", read_adk_session(content).events)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [SAVED, SAVED.replace("nCall", "n_call").replace("nResponse", "n_response")], ids="cs")
def test_a_saved_session_gives_its_answer_and_calls(text, encoding):
    work = recording(text.encode(encoding)).submission()
    assert (work.answer, work.num_turns) == ("The density is 2.71 g/cm^3.", 2)
    assert [(call.tool_name, call.observation_excerpt) for call in work.tool_calls] == [("divide", "2.71")]


@given(st.lists(VALUES, max_size=4))
def test_any_parts_are_read_or_refused(parts):
    with suppress(InvalidInput):
        read = recording(json.dumps([{"author": "a", "content": {"parts": parts}}]).encode())
        assert len(evidence_of(read, Scrubber([]))["steps"]) == len(read.submission().tool_calls)


def test_long_work_keeps_the_task_the_step_behind_the_answer_and_the_answer():
    def event(author, **part):
        return {"author": author, "content": {"parts": [part]}}

    events = [event("user", text="Find the gap.")]
    for number in range(1, 201):
        output = "noise " * 2000 + ("gap = 1.1234" if number == 77 else "")
        events += [
            event("a", functionCall={"name": "t"}),
            event("a", functionResponse={"name": "t", "response": output}),
        ]
    evidence = evidence_of(recording(json.dumps([*events, event("a", text="It is 1.12 eV.")]).encode()), Scrubber([]))
    texts = [one["text"] for one in evidence["events"]]
    assert (len(evidence["steps"]), evidence["steps"][0]["step_number"]) == (20, 77)
    assert (texts[0], texts[2][-6:], texts[-1]) == ("Find the gap.", "1.1234", "It is 1.12 eV.")
    assert len(texts) <= 50
    assert len(json.dumps(evidence)) < 60_000
