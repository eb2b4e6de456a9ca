import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_core.submission import ToolCall
from bench_server.grading.verifiers.events import events


def call(tool_name, succeeded=True, **args):
    return ToolCall(tool_name=tool_name, args=args, succeeded=succeeded)


def bash(command, succeeded=True):
    return call("bash", succeeded, command=command)


def last(*calls):
    event = list(events(calls))[-1]
    return event.types | event.sources


RAN, SHELL, LIBRARY = "script_execution", "bash_script", "scientific_library"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("ls -l; grep vasp_std log > /dev/null 2>&1", {"other"}),
        ("echo 'then; vasp_std' # ; python fit.py", {"other"}),
        ("which vasp_std python", {"other"}),
        ("command -v vasp_std", {"other"}),
        ("cd run && OMP_NUM_THREADS=1 mpirun -np 4 /opt/vasp_std > log", {"calculation_execution"}),
        ("for d in a b; do (cd $d; timeout 60 pw.x < in); done", {"calculation_execution"}),
        ("cat > run.sh <<'EOF'\nvasp_std\npython fit.py\nEOF", {"file_editing"}),
        ("cat <<EOF > run.sh\nvasp_std\nEOF\nbash run.sh", {"file_editing", RAN, "calculation_execution"}),
        ("sed -i s/400/520/ INCAR", {"file_editing"}),
        ("python -", {RAN}),
        ("python3 -c 'import json, numpy'", {RAN, LIBRARY}),
        ('python -c "print(1) # import pandas"', {RAN}),
        ("python - <<EOF\nfrom ase.build import bulk\nEOF", {RAN, LIBRARY, "structure_construction"}),
        ("cat <<EOF | python\nimport pandas\nEOF", {RAN, LIBRARY, "data_analysis"}),
        ("curl -O https://www.crystallography.net/cod/1.cif", {"structure_retrieval", "database"}),
        ("sqlite3 runs.db 'select 1'", {"other", "database"}),
        ("python -m pytest -q", {RAN, "validation"}),
    ],
)
def test_shell_commands(command, expected):
    assert last(bash(command)) == expected | {SHELL}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("read_file", {"other", "unknown"}),
        ("write_file", {"file_editing", "unknown"}),
        ("edit_file", {"file_editing", "unknown"}),
        ("MultiEdit", {"file_editing", "unknown"}),
        ("run_python", {RAN, "unknown"}),
        ("mcp__materials_project__search", {"structure_retrieval", "database", "mcp_tool"}),
        ("mcp__chem__build_slab", {"structure_construction", "mcp_tool"}),
        ("fetchStructure", {"structure_retrieval", "database"}),
        ("relax_structure", {"calculation_execution", "unknown"}),
        ("validate_cif", {"validation", "unknown"}),
        ("fit_eos", {"data_analysis", "unknown"}),
        ("profit", {"other", "unknown"}),
    ],
)
def test_tool_names(name, expected):
    assert last(call(name)) == expected


def test_a_script_counts_once_it_runs_and_as_it_then_stands():
    write = call("write_file", path="work/fit.py", content="import scipy")
    edit = call("edit_file", path="work/fit.py", old_text="scipy", new_text="json")
    assert last(write) == {"file_editing", "unknown"}
    assert last(write, bash("cat work/fit.py")) == {"other", SHELL}
    assert last(write, bash("cd work; python fit.py")) == {RAN, SHELL, LIBRARY, "data_analysis"}
    assert last(write, edit, bash("python work/fit.py")) == {RAN, SHELL}


def test_a_script_that_runs_itself_many_times_is_read_once():
    write = call("write_file", path="a.sh", content="bash a.sh\n" * 2000 + "xtb a.xyz")
    assert last(write, bash("./a.sh")) == {RAN, SHELL, "calculation_execution"}


@pytest.mark.parametrize(
    ("verify", "value"), [("event_type_called", ["validation", "data_analysis"]), ("source_type_used", LIBRARY)]
)
def test_only_a_successful_call_of_the_right_kind_passes(grade_route, verify, value):
    assert grade_route(verify, value, [bash("ls"), bash("python -c 'import scipy'")]).passed is True
    assert grade_route(verify, value, [bash("ls"), bash("python -c 'import scipy'", False)]).passed is False
    assert grade_route(verify, value, [bash("echo import scipy")]).passed is False


def test_a_failed_call_is_not_the_model_alone(grade_route):
    assert grade_route("source_type_used", "model_only", [bash("ls", False)], meta={"num_turns": 2}).passed is False


@given(st.text("ab <>|&;()'\"\\#$\n-=", max_size=60))
def test_broken_shell_is_still_one_event_and_runs_nothing(command):
    assert last(bash(command)) == {"other", SHELL}
