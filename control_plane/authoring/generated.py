"""The form in which a model writes a question, and the way back from whatever it wrote."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field
from pydantic_core import from_json

from assay_core.models.text import clean_json
from assay_core.question import Capability, Difficulty, Domain, Question, TaskType


class _Reference(BaseModel):
    key: str
    # A strict schema has no free-form mapping.
    value_json: str = Field(description="The value as JSON: a number, a string in quotes, a list or a mapping.")
    tolerance: float | None
    unit: str | None


class _Criterion(BaseModel):
    id: str
    criterion: str
    verify: str
    weight: float


class _Question(BaseModel):
    id: str
    task_type: TaskType
    capabilities: list[Capability]
    domain: Domain
    difficulty: Difficulty
    intent: str
    human_prompt_seed: str
    tags: list[str]
    reference_answers: list[_Reference]
    scoring_checklist: list[_Criterion]


class Generated(BaseModel):
    questions: list[_Question] = Field(description="Exactly one.")


def reply_schema(verifiers: list[str]) -> dict[str, Any]:
    schema = Generated.model_json_schema()
    schema["$defs"]["_Criterion"]["properties"]["verify"]["enum"] = verifiers
    return schema


def question_in(reply: Any) -> dict[str, Any]:
    """Anything that an author could mend is a question. Raises `ValueError` for the rest."""
    found = reply.get("questions", reply.get("question", reply)) if isinstance(reply, dict) else reply
    if isinstance(found, list):
        if len(found) != 1:
            raise ValueError(f"holds {len(found)} questions, and not exactly one")
        [found] = found
    if not isinstance(found, dict) or not found.keys() & Question.model_fields.keys():
        raise ValueError("holds no question")
    question = {name: found[name] for name in Question.model_fields if found.get(name) is not None}
    if isinstance(references := question.get("reference_answers"), list):
        question["reference_answers"] = [_decoded(one) if isinstance(one, dict) else one for one in references]
    return question


def _decoded(reference: dict[str, Any]) -> dict[str, Any]:
    decoded = {}
    for name, value in reference.items():
        if name == "value_json" and isinstance(value, str):
            decoded["value"] = value
            with suppress(ValueError):
                decoded["value"] = clean_json(from_json(value))
        elif value is not None:
            decoded["value" if name == "value_json" else name] = value
    return decoded


def with_inputs(question: Mapping[str, Any], paths: Collection[str]) -> dict[str, Any]:
    """A model has no say in a question's files."""
    fields = {**question, "data_files": [{"key": path[-200:], "path": path} for path in paths]}
    return {name: fields[name] for name in Question.model_fields if name in fields and fields[name] != []}


def carried_over(question: Mapping[str, Any], current: Mapping[str, Any]) -> dict[str, Any]:
    """A refined question, with what the author wrote in the fields that the model's form lacks."""
    merged = {**current, **{name: question[name] for name in _Question.model_fields if name in question}}
    for name, key, form in (("reference_answers", "key", _Reference), ("scoring_checklist", "id", _Criterion)):
        old, new = current.get(name), merged.get(name)
        if isinstance(old, list) and isinstance(new, list):
            known = {*form.model_fields, "value"}
            extras = {
                str(one.get(key)): {field: value for field, value in one.items() if field not in known}
                for one in old
                if isinstance(one, dict)
            }
            merged[name] = [
                one | extras.get(str(one.get(key)), {}) | one if isinstance(one, dict) else one for one in new
            ]
    return merged
