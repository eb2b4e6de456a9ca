"""`local/HF_ID`. The last test downloads a real model, so it runs only when ASSAY_TEST_HUB_MODEL names one."""

import os
from importlib.util import find_spec

import psutil
import pytest

from assay_core.errors import InvalidInput
from assay_core.models.endpoint import ModelEndpoint, split_model
from assay_core.submission import Usage
from control_plane.local_models import LocalModels
from control_plane.model_choice import endpoint_of, jury
from control_plane.prices import Prices
from control_plane.settings import Settings
from tests.support.banks import simple_bank
from tests.support.processes import alive, eventually

MODEL = "local/owner/name"


@pytest.mark.parametrize("name", ["local/", "local/name", "local/../etc", "local//etc/x", "local/a/b/c", "local/-a/b"])
def test_only_a_hub_id_is_taken(name):
    with pytest.raises(InvalidInput, match="local/OWNER/NAME"):
        split_model(name)


def test_it_is_free_and_gets_nothing_that_is_meant_for_openai():
    settings = Settings(llm={"model": "openai/other", "api_key": "stored-key"})
    endpoint = endpoint_of(
        MODEL, None, None, settings, {"OPENAI_API_KEY": "key", "OPENAI_BASE_URL": "http://localhost"}
    )
    assert (endpoint.provider, endpoint.api_key, endpoint.base_url) == ("openai", None, None)
    assert Prices({}).cost(MODEL, Usage(prompt_tokens=1000)) == 0


async def test_it_cannot_be_a_judge_or_stand_for_another_server(tmp_path):
    with pytest.raises(InvalidInput, match="only to the agent"):
        jury(Settings(judges=[MODEL]), {})
    with pytest.raises(InvalidInput, match="write openai/NAME"):
        await LocalModels(tmp_path).serve(ModelEndpoint(model=MODEL, base_url="http://localhost"), [], 1)


@pytest.mark.skipif(bool(find_spec("transformers")), reason="the extra is installed")
async def test_without_the_extra_the_install_command_is_given(tmp_path):
    with pytest.raises(InvalidInput, match=r"pip install .transformers\[serving\]"):
        await LocalModels(tmp_path).serve(ModelEndpoint(model=MODEL), [], 1)


@pytest.mark.slow
@pytest.mark.skipif("ASSAY_TEST_HUB_MODEL" not in os.environ, reason="it needs the `local` extra and the hub")
def test_a_real_model_answers_and_its_server_ends_with_a_killed_control_plane(assay, tmp_path):
    assay.variables = {**os.environ, "ASSAY_HOME": assay.home}
    assay.home.mkdir()
    (assay.home / "config.yaml").write_text("local_max_tokens: 4")
    with assay.serve("--bank", simple_bank(tmp_path / "bank")) as plane:
        campaign_id = plane.api.launch(model_name=f"local/{os.environ['ASSAY_TEST_HUB_MODEL']}", question_ids=["q0"])
        [attempt] = plane.api.settled(campaign_id)["attempts"]
        assert (attempt["status"], attempt["cost_usd"]) == ("completed", 0)
        assert 0 < attempt["usage"]["completion_tokens"] <= 4

        children = psutil.Process(plane.process.pid).children()
        [server] = [child for child in children if "assay_core.models.local_server" in child.cmdline()]
        family = [server, *server.children(recursive=True)]
        plane.process.kill()
        eventually(lambda: not any(map(alive, family)))
