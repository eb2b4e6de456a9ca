import pytest

from assay_core.errors import InvalidInput
from control_plane.evalhub.models import ModelRef
from control_plane.evalhub.target import campaign_fields
from control_plane.settings import Settings

OLD, NEW = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


def chosen(models, **model):
    entries = {name: {"model": "openai/tuned", "base_url": url} for name, url in models.items()}
    return campaign_fields(ModelRef(**model), Settings(models=entries))


def test_a_job_never_measures_another_model_than_the_one_meant():
    assert chosen({"old": OLD, "tuned": NEW}, name="tuned") == {"model_name": "tuned"}
    assert chosen({"old": OLD, "new": NEW}, name="tuned", url=NEW) == {"model_name": "new"}
    assert chosen({"reference": OLD}, name="reference") == {"model_name": "reference"}
    with pytest.raises(InvalidInput, match="Several models"):
        chosen({"old": OLD, "new": NEW}, name="tuned")
    with pytest.raises(InvalidInput, match="is an agent"):
        chosen({}, name="reference", url=OLD)
