from functools import reduce

import pytest
import yaml

from assay_core.errors import InvalidInput
from control_plane.bench_tokens import saved_tokens
from control_plane.config_file import change_settings
from control_plane.home import Home
from control_plane.model_choice import stored_key
from control_plane.settings import ENVIRONMENT, Settings, load_settings, setting_keys
from tests.support.processes import CHECKOUT

EXAMPLE = CHECKOUT / "config.example.yaml"
A, B = "http://a.test/bench", "http://b.test/bench"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def test_the_example_shows_every_setting_and_variable_with_its_default():
    example = yaml.safe_load(EXAMPLE.read_text())
    for key in setting_keys():
        *sections, name = key.split(".")
        assert name in reduce(dict.get, sections, example), key
    assert [variable for variable in ENVIRONMENT if variable not in EXAMPLE.read_text()] == []
    assert load_settings(EXAMPLE, {}) == Settings()


def test_the_environment_overrides_the_file(home):
    change_settings(home, {"max_concurrency": "6"})
    old, new = "MATCREATOR_EVALUATION_MAX_CONCURRENCY", "ASSAY_MAX_CONCURRENCY"
    environments = [{}, {old: "7"}, {old: "7", new: "8"}, {new: ""}]
    assert [load_settings(home.config, variables).max_concurrency for variables in environments] == [6, 7, 8, 6]
    with pytest.raises(InvalidInput, match=f"{new}: max_concurrency"):
        load_settings(home.config, {new: "0"})


@pytest.mark.parametrize("token", ["007", "no", "1:30", "1e5", "a: b # c"])
def test_text_stays_text_and_comments_stay(home, token):
    home.config.write_text(EXAMPLE.read_text())
    change_settings(home, {"benchmark.token": token})
    assert load_settings(home.config, {}).benchmark.token == token
    assert "# Attempts at once" in home.config.read_text()
    assert home.config.stat().st_mode & 0o077 == 0


def test_a_bad_change_names_its_cause_and_changes_nothing(home):
    change_settings(home, {"workers": "2"})
    for change, words in [
        ({"benchmark.url": A}, "mean benchmark.server_url"),
        ({"benchmark.server_url": "a:1"}, "URL"),
    ]:
        with pytest.raises(InvalidInput, match=words):
            change_settings(home, {"workers": "3", **change})
    assert load_settings(home.config, {}).workers == 2
    change_settings(home, {"workers": ""})
    assert load_settings(home.config, {}).workers is None


def test_a_token_stays_with_its_server(home):
    change_settings(home, {"benchmark.server_url": A, "benchmark.token": "of-a"})
    assert load_settings(home.config, {"MAT_BENCH_SERVER_URL": A + "/"}).benchmark.token == "of-a"
    assert load_settings(home.config, {"MAT_BENCH_SERVER_URL": B}).benchmark.token is None
    change_settings(home, {"benchmark.server_url": B})
    assert load_settings(home.config, {}).benchmark.token is None
    assert saved_tokens(home) == {A: "of-a"}


def test_a_stored_model_key_stays_with_its_endpoint():
    settings = Settings(llm={"model": "openai/local", "base_url": "http://a.test/v1", "api_key": "of-a"})
    environment = {"OPENAI_API_KEY": "of-openai"}
    urls = ["http://a.test/v1", None, "http://b.test/v1"]
    assert [stored_key("openai/x", url, settings, environment) for url in urls] == ["of-a", "of-openai", None]
    assert stored_key("anthropic/x", "http://a.test/v1", settings, environment) is None


@pytest.mark.parametrize(
    ("section", "variable"), [("llm", "LLM_MODEL"), ("session_question_generator", "MKB_EXTRACTION_MODEL")]
)
def test_a_stored_key_does_not_follow_a_variable_to_another_provider(home, section, variable):
    change_settings(home, {f"{section}.model": "openai/a", f"{section}.api_key": "of-openai"})
    loaded = [load_settings(home.config, {variable: model}) for model in ("openai/b", "anthropic/b")]
    assert [getattr(settings, section).api_key for settings in loaded] == ["of-openai", None]
