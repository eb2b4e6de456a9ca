"""From a file to the questions of a bank."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import IO, Any

from assay_core.errors import InvalidInput
from assay_core.file_text import excerpt
from assay_core.validation import some_of
from control_plane.datasets.answers import Answer, answers_of
from control_plane.datasets.columns import map_columns, require_complete
from control_plane.datasets.numbers import readings
from control_plane.datasets.options import Columns, DecimalMark, ImportOptions, Kind, Report, Sample, Skipped
from control_plane.datasets.reading import read_table
from control_plane.datasets.table import Row, Table

_SHOWN = 5
_JUDGE = "llm_binary_judge"
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!)")
_RIGHT = {"id": "answer", "criterion": "The final answer is right.", "verify": "final_answer", "weight": 1}
_AGREES = _RIGHT | {
    "criterion": "The reply commits to one answer, and it agrees in substance with the reference. "
    "Other wording is fine. A reply that hedges between answers, contradicts the reference or gives no answer fails.",
    "verify": _JUDGE,
}
_WITH_CONTEXT = [
    {"id": name, "criterion": criterion, "verify": _JUDGE, "weight": 0.5}
    for name, criterion in {
        "faithfulness": "Every factual claim in the reply is stated in the prompt's context or follows from it.",
        "relevance": "The reply addresses the question that was asked, without unrelated material.",
    }.items()
]


@dataclass
class Imported:
    report: Report
    questions: list[dict[str, Any]] = field(default_factory=list)
    # By question id.
    recorded: dict[str, str] = field(default_factory=dict)
    tag: str = ""


def import_bank(file: IO[bytes], file_name: str, options: ImportOptions, suffix: str = "") -> Imported:
    imported = preview_bank(file, file_name, options, suffix)
    if imported.report.problem:
        raise InvalidInput(imported.report.problem)
    return imported


def preview_bank(file: IO[bytes], file_name: str, options: ImportOptions, suffix: str = "") -> Imported:
    """What other options could mend is reported, not raised. `suffix` follows the name in every id."""
    table = read_table(file, file_name, options)
    report = Report(
        name=options.name or PurePath(file_name).stem[:200],
        available_columns=table.columns,
        sheets=table.sheets,
        columns=Columns(),
        first_rows=[[excerpt(row.text(name, " | ")) for name in table.columns] for row in table.rows[:_SHOWN]],
        rows=len(table.rows),
    )
    imported = Imported(report, tag=(_slug(report.name).lower()[:60] or "data") + suffix)
    try:
        _fill(imported, table, options)
    except InvalidInput as problem:
        report.problem = str(problem)
    report.notes = table.notes
    return imported


def _fill(imported: Imported, table: Table, options: ImportOptions) -> None:
    report = imported.report
    if not table.rows:
        raise InvalidInput("The file has no rows of questions. It needs a header and at least one row below it.")
    columns = report.columns = map_columns(table, options.columns)
    require_complete(table, columns)
    rows = _complete_rows(table, report, options)
    answers = answers_of(table, list(rows.values()), columns, options)
    commas = _has_decimal_commas(table, columns, options)
    for name, row, answer in zip(_ids(rows, columns), rows.values(), answers, strict=True):
        question = build_question(f"{imported.tag}-{name}", imported.tag, row, answer, columns, options)
        imported.questions.append(question)
        if columns.recorded:
            imported.recorded[question["id"]] = _recorded(row, answer, columns, commas)
        if len(report.samples) < _SHOWN:
            prompt, shown = question["human_prompt_seed"][:2000], excerpt(answer.shown, 300)
            report.samples.append(Sample(place=row.place, prompt=prompt, expected=shown, verifier=answer.kind))
    report.questions, report.recorded_answers = len(rows), len(imported.recorded)
    report.verifiers = dict(Counter(answer.kind for answer in answers))
    report.needs_judge = any(one["verify"] == _JUDGE for q in imported.questions for one in q["scoring_checklist"])
    table.notes += _remarks(imported, table, list(rows.values()))


def _complete_rows(table: Table, report: Report, options: ImportOptions) -> dict[int, Row]:
    """By position among all rows, so that mending a skipped row changes no other question's id."""
    rows = {}
    for position, row in enumerate(table.rows, 1):
        if reason := _lack(row, "question", report.columns.question) or _lack(row, "answer", report.columns.answer):
            report.skipped.append(Skipped(place=row.place, reason=reason))
        else:
            rows[position] = row
    if report.skipped and not (options.skip_incomplete and rows):
        advice = "Fill them in, or skip incomplete rows (--skip-incomplete)" if rows else "Check the columns"
        found = some_of([f"{one.place} {one.reason}" for one in report.skipped])
        raise InvalidInput(f"{len(report.skipped):,} of {len(table.rows):,} rows cannot be used: {found}. {advice}.")
    return rows


def _lack(row: Row, role: str, column: str | None) -> str | None:
    if _SPREADSHEET_ERROR.fullmatch(text := row.text(column, "")):
        return f"has the error {text} as its {role}"
    return None if text else f"has no {role}"


def _slug(text: str) -> str:
    unaccented = "".join(one for one in unicodedata.normalize("NFKD", text) if not unicodedata.combining(one))
    return re.sub(r"[^A-Za-z0-9_]+", "-", unaccented).strip("-")


def _ids(rows: dict[int, Row], columns: Columns) -> list[str]:
    if not columns.id:
        return [f"{position:05}" for position in rows]
    names, places = [], dict[str, str]()
    for row in rows.values():
        names.append(name := _slug(row.text(columns.id))[:100])
        # Some disks do not tell upper from lower case.
        if not name or places.setdefault(name.lower(), row.place) != row.place:
            fault = f"repeats that of {places[name.lower()]}" if name else "has no Latin letter or digit"
            raise InvalidInput(f"The id in {row.place} {fault}. Correct it, or use no id column (--id '').")
    return names


def build_question(
    question_id: str, tag: str, row: Row, answer: Answer, columns: Columns, options: ImportOptions
) -> dict[str, Any]:
    text, context = row.text(columns.question), row.text(columns.context)
    prompt = f"{text}\n\n{answer.instruction}\n"
    checklist = [_AGREES if answer.kind is Kind.JUDGE else _RIGHT]
    return {
        "id": question_id,
        "intent": excerpt(text, 120),
        "human_prompt_seed": f"Context:\n{context}\n\nQuestion:\n{prompt}" if context else prompt,
        "reference_answers": [{"key": "answer", "value": answer.reference}],
        "scoring_checklist": checklist + (_WITH_CONTEXT if context and options.judge_context else []),
        "task_type": "search_and_interpretation",
        "capabilities": ["scientific_grounding" if context else "scientific_reasoning"],
        "domain": options.domain.value,
        "tags": [tag],
    }


def _has_decimal_commas(table: Table, columns: Columns, options: ImportOptions) -> bool:
    if options.decimal or not columns.recorded:
        return options.decimal is DecimalMark.COMMA
    return any(readings(row.text(columns.answer)).keys() == {DecimalMark.COMMA} for row in table.rows)


def _recorded(row: Row, answer: Answer, columns: Columns, commas: bool) -> str:
    """A spreadsheet that saves decimal commas gives them to this column too, and verifiers read points."""
    text = row.text(columns.recorded)
    found = readings(text) if answer.kind is Kind.NUMBER and "," in text else {}
    return str(found[DecimalMark.COMMA]) if DecimalMark.COMMA in found and (commas or len(found) == 1) else text


def _remarks(imported: Imported, table: Table, rows: list[Row]) -> list[str]:
    columns, remarks = imported.report.columns, []
    used = [*columns.model_dump(exclude={"choices"}).values(), *(columns.choices or [])]
    if unused := [name for name in table.columns if name not in used]:
        remarks.append(f"Columns that are not used: {some_of(unused, 20)}.")
    first: dict[str, str] = {}
    prompts = [(row.place, one["human_prompt_seed"]) for row, one in zip(rows, imported.questions, strict=True)]
    if repeats := [place for place, prompt in prompts if first.setdefault(prompt, place) != place]:
        remarks.append(f"These repeat an earlier question, and are kept: {some_of(repeats)}.")
    if blank := [row.place for row in rows if columns.recorded and not row.text(columns.recorded)]:
        remarks.append(f"These have an empty recorded answer, which scores 0: {some_of(blank)}.")
    return remarks
