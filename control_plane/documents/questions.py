"""A question and its answer as a `question.yaml`, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

from assay_core.question import Domain
from control_plane.datasets.answers import answers_of
from control_plane.datasets.bank import build_question
from control_plane.datasets.options import Columns, DecimalMark, ImportOptions
from control_plane.datasets.table import Row, Table

SOURCE_FILE = "source.txt"
JUDGE = "llm_binary_judge"
_COLUMNS = Columns(question="question", answer="answer")
_GENERATED = "generated_"


def question_of(question_id: str, tag: str, text: str, answer: str, domain: Domain, *, attach: bool) -> dict[str, Any]:
    """With the verifier that an imported row would get, so a model names no verifier, file or other field."""
    row, options = Row("the reply", {"question": text, "answer": answer}), ImportOptions(domain=domain)
    options.decimal = DecimalMark.POINT
    [fitted] = answers_of(Table(list(row.cells), [row]), [row], _COLUMNS, options)
    question = build_question(question_id, tag, row, fitted, _COLUMNS, options)
    if attach:
        question["human_prompt_seed"] = f"Use the document {SOURCE_FILE}.\n\n{question['human_prompt_seed']}"
        question["data_files"] = [{"key": "source", "path": SOURCE_FILE}]
    return question


def reference_of(question: Mapping[str, Any]) -> tuple[str, bool]:
    """The first reference in words, and whether it is free text. The question may have been edited into anything."""
    match question.get("reference_answers"):
        case [{"value": {"number": number} as value}, *_]:
            return f"{number} {value.get('unit', '')}".strip(), False
        case [{"value": {"text": text} | {"choice": text}}, *_]:
            return " or ".join(map(str, text)) if isinstance(text, list) else str(text), False
        case [{"value": value}, *_]:
            return str(value), True
    return "", True


def with_criteria(question: Mapping[str, Any], texts: Sequence[str], *, alone: bool = False) -> dict[str, Any]:
    """In place of a valid question's judged criteria or, with `alone`, of all of them."""
    kept = [] if alone else [one for one in question["scoring_checklist"] if one["verify"] != JUDGE]
    keys = {one["id"] for one in kept}
    references = [one for one in question.get("reference_answers") or [] if one["key"] in keys]
    for number, text in enumerate(texts, 1):
        # Any failure costs the whole score, so a wrong answer earns nothing for its style.
        kept.append({"id": f"{_GENERATED}{number}", "criterion": text, "verify": JUDGE, "weight": 1})
        references.append({"key": f"{_GENERATED}{number}", "value": reference_of(question)[0]})
    return {**question, "reference_answers": references, "scoring_checklist": kept}
