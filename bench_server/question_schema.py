"""The JSON Schema of `question.yaml`, for editors. `python -m bench_server.question_schema` prints it."""

import json
from typing import Any

from assay_core.question import Question
from bench_server.grading.verifiers.registry import VERIFIERS


def json_schema() -> dict[str, Any]:
    """Describes the newest form of the file. The older forms load all the same."""
    schema = Question.model_json_schema()
    schema["$defs"]["Criterion"]["properties"]["verify"] = {"enum": sorted(VERIFIERS)}
    for name in ("follow_ups", "tags", "data_files", "reference_answers"):
        schema["properties"][name]["type"] = ["array", "null"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "question.yaml"}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
