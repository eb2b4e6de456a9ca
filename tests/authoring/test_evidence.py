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
from control_plane.settings import load_settings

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


def test_a_key_in_a_script_is_found_and_ordinary_code_and_bytes_are_kept():
    scrubber, plain = Scrubber([]), b"sort_key=operator.itemgetter(0)\napi_key = os.environ['K']\n\xff\0"
    for script in (b'MPRester("a1B2c3D4e5F6g7H8i9J0k1L2")', b"MP_API_KEY=a1B2c3D4e5F6g7H8i9J0k1L2"):
        assert scrubber.holds_secret("fetch.py", script)
        assert b"a1B2" not in scrubber.file(script)
    assert (scrubber.file(plain), scrubber.holds_secret("fetch.py", plain)) == (plain, False)


def test_a_generators_key_goes_where_its_model_is_served_and_follows_no_variable(tmp_path):
    llm = {"model": "openai/own", "base_url": "http://127.0.0.1:1/v1"}
    (config := tmp_path / "c").write_text(json.dumps({"llm": llm, "session_question_generator": {"api_key": "k"}}))
    assert load_settings(config, {}).generator_url == llm["base_url"]
    for variable in ("LLM_BASE_URL", "MKB_LLM_API_BASE"):
        assert load_settings(config, {variable: "http://127.0.0.1:2/v1"}).session_question_generator.api_key is None
