"""Tool calls and a private data file reach the verifiers of a real server."""

from tests.support.banks import question, write_question
from tests.support.processes import bench_server


def test_a_right_answer_needs_the_right_route_and_the_private_data(tmp_path):
    total = {"from_sql": {"file": "truth/runs.csv", "query": "SELECT sum(hours) FROM runs"}}
    checks = {
        "total": ("exact_match", {"value": total}),
        "route": ("tool_args_match", {"tool_name": "lookup", "tool_arg": "table", "value": "runs"}),
        "tokens": ("token_budget", {"value": {"max": 100}}),
        "time": ("duration_budget", {"value": {"max": 3_600_000}}),
    }
    bank = write_question(tmp_path / "bank", question("q", checks), private={"truth/runs.csv": "hours\n700\n31\n"})
    lookup = [{"tool_name": "lookup", "args": {"table": "runs"}}]

    with bench_server(tmp_path / "store", bank) as server:
        user = server.new_user()

        def failed(answer, tool_calls=lookup, tokens=100):
            grade = user.grade("q", answer, tool_calls=tool_calls, usage={"total_tokens": tokens})
            return {
                name: result["passed"] for name, result in grade["criteria_results"].items() if not result["passed"]
            }

        assert failed("731 hours") == {}
        assert failed("7310 hours") == {"total": False}
        assert failed("731 hours", tool_calls=[{"tool_name": "guess"}]) == {"route": False}
        assert failed("731 hours", tokens=0) == {"tokens": False}
