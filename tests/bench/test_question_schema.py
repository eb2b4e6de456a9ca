import json

import jsonschema_rs
import yaml

from bench_server.question_schema import json_schema
from tests.support.banks import question
from tests.support.processes import CHECKOUT
from tests.support.starter import FOLDER

PUBLISHED = json.loads((CHECKOUT / "docs/question.schema.json").read_text())


def test_the_published_schema_is_current():
    assert json_schema() == PUBLISHED, "Run `python -m bench_server.question_schema > docs/question.schema.json`."


def test_it_accepts_the_starter_bank_and_refuses_mistakes():
    validator = jsonschema_rs.validator_for(PUBLISHED)
    files = list(FOLDER.glob("*/question.yaml"))
    assert len(files) >= 24
    for file in files:
        validator.validate(yaml.safe_load(file.read_text()))
    for mistaken in (question("q", domain="cooking"), question("q", {"a": ("guess", None)}), {"id": "q"}):
        assert not validator.is_valid(mistaken)
