"""`assay import`, which needs no server."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from assay_core.errors import InvalidInput

if TYPE_CHECKING:
    from control_plane.datasets.options import Report

commands = typer.Typer()


@commands.command("import")
def import_dataset(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV, TSV, XLSX, JSON or JSONL.")],
    out: Annotated[Path, Option(metavar="DIR", resolve_path=True, help="The bank's folder: new, or empty.")],
    question: Annotated[str | None, Option(metavar="COLUMN", help="Default: guessed, like every column.")] = None,
    answer: Annotated[str | None, Option(metavar="COLUMN", help="The right answers.")] = None,
    id_column: Annotated[str | None, Option("--id", metavar="COLUMN", help="'' numbers the rows.")] = None,
    choices: Annotated[list[str] | None, Option(metavar="COLUMN", help="All options, or one. Repeatable.")] = None,
    context: Annotated[str | None, Option(metavar="COLUMN", help="Text to answer from. '' for none.")] = None,
    recorded: Annotated[str | None, Option(metavar="COLUMN", help="Existing answers to grade. '' for none.")] = None,
    verifier: Annotated[Literal["auto", "number", "choice", "text", "judge"], Option(help="auto: by row.")] = "auto",
    tolerance: Annotated[float | None, Option(help="For numbers, as a share: 0.02 is 2%.")] = None,
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="Settles numbers such as 1,234.")] = None,
    name: Annotated[str | None, Option(help="It begins every id. Default: the folder's name.")] = None,
    domain: Annotated[str, Option(help="Of every question.")] = "agnostic",
    sheet: Annotated[str | None, Option(help="Default: the first with a header.")] = None,
    header_row: Annotated[int | None, Option(min=1, help="Default: guessed.")] = None,
    skip_incomplete: Annotated[bool, Option("--skip-incomplete", help="List and skip rows that lack a cell.")] = False,
    judge_context: Annotated[bool, Option(help="With a context, judge faithfulness and relevance.")] = True,
    as_json: Annotated[bool, Option("--json", help="Print the report as one JSON document.")] = False,
) -> None:
    """Make a bank from a table of questions and answers."""
    import json

    from pydantic import ValidationError

    from assay_core.validation import describe_errors
    from control_plane.datasets.bank import import_bank
    from control_plane.datasets.files import require_unused, write_folder
    from control_plane.datasets.options import Columns, ImportOptions

    try:
        options = ImportOptions(
            name=name or out.name,
            columns=Columns(
                question=question, answer=answer, id=id_column, choices=choices, context=context, recorded=recorded
            ),
            verifier=verifier,
            tolerance=tolerance,
            decimal=decimal,
            domain=domain,
            sheet=sheet,
            header_row=header_row,
            skip_incomplete=skip_incomplete,
            judge_context=judge_context,
        )
    except ValidationError as invalid:
        raise InvalidInput(f"{describe_errors(invalid.errors())}.") from None
    require_unused(out)
    with file.open("rb") as reader:
        imported = import_bank(reader, file.name, options)
    write_folder(imported, out)
    if as_json:
        print(json.dumps(imported.report.model_dump(mode="json") | {"out": str(out)}))
    else:
        # A cell could hold a terminal's control codes.
        typer.echo("\n".join("".join(filter(str.isprintable, line)) for line in _lines(imported.report, out)))


def _lines(report: "Report", out: Path) -> list[str]:
    roles = report.columns.model_dump() | {"choices": " + ".join(report.columns.choices or [])}
    run = f"assay run --bank {shlex.quote(str(out))}"
    return [
        f"Wrote {report.questions:,} of {report.rows:,} rows as questions to {out}.",
        "Columns: " + ", ".join(f"{role} = {column}" for role, column in roles.items() if column),
        "Verifiers: " + ", ".join(f"{count:,} {kind}" for kind, count in report.verifiers.items()),
        *(f"Skipped: {one.place} {one.reason}." for one in report.skipped),
        *(f"Note: {note}" for note in report.notes),
        *(["It needs a judge: assay config set judges=PROVIDER/MODEL"] if report.needs_judge else []),
        f"Run it: {run} --model PROVIDER/MODEL",
        *([f"Grade the recorded answers: {run} --agent recorded"] if report.recorded_answers else []),
    ]
