"""Requests that schemathesis makes from the OpenAPI document, valid and not, never get a 500."""

from collections import Counter

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.support.banks import question, write_question
from tests.support.processes import bench_server

EXAMPLES = 25


def test_no_request_makes_a_server_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # for the caches of both libraries
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    bank = write_question(tmp_path / "bank", question("q"), data={"in.txt": "1"}, private={"solution.py": "print(42)"})
    flags = ["--allow-token-registration", "--allow-bank-management"]
    with bench_server(tmp_path / "store", bank, flags=flags) as bench:
        # Not the operator's token, with which a made-up path would be read from this disk.
        api = bench.new_user()
        receipt = api.submit(api.open_run("q"), "q", "42").json()
        real = receipt | api.ok("POST", "/banks", json={"bank_id": "mine"}) | {"name": "in.txt"}
        schema = schemathesis.openapi.from_dict(api.ok("GET", "/openapi.json")).include(path_regex="^/bench/")
        statuses = Counter()

        def fuzz(operation):
            cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

            @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
            @given(case=cases, with_real_ids=st.booleans())
            def check(case, with_real_ids):
                # Made-up ids alone would stop at 404.
                if with_real_ids:
                    for parameters in (case.path_parameters, case.query):
                        parameters.update({name: real[name] for name in real.keys() & parameters.keys()})
                headers = {"X-API-Token": api.headers["X-API-Token"]}
                response = case.call(base_url=bench.url.removesuffix("/bench"), headers=headers, timeout=120)
                statuses[response.status_code] += 1
                assert response.status_code < 500, case.as_curl_command()

            check()

        operations = [result.ok() for result in schema.get_all_operations()]
        for operation in operations:
            fuzz(operation)
    assert len(operations) >= 25 and {200, 201, 400, 403, 404, 422} <= statuses.keys(), statuses
