"""The commands that judge campaigns, and their flags."""

from pathlib import Path
from typing import Annotated, Any

import typer

from assay_core.errors import AssayError, InvalidInput

commands = typer.Typer()

Argument, Option = typer.Argument, typer.Option
CampaignId = Annotated[str, Argument(metavar="ID", help="A campaign's id, or the start of it.")]
AsJson = Annotated[bool, Option("--json", help="Print the REST object as one JSON document.")]


def _get(route: str, **params: object) -> Any:
    import uvloop

    from control_plane.cli.connection import call

    given = {name: value for name, value in params.items() if value is not None}
    return uvloop.run(call("GET", f"/api/evaluations/{route}", params=given))


@commands.command()
def scores(campaign_id: CampaignId, as_json: AsJson = False) -> None:
    """Show a campaign's score and pass rate with intervals, pass@k, pass^k and flaky questions."""
    from control_plane.cli.compare_output import score_lines, show

    if not campaign_id.isalnum():
        raise InvalidInput(f"{campaign_id!r} is not a campaign's id. `assay list` shows yours.")
    show(_get(f"campaigns/{campaign_id}/scores"), score_lines, as_json=as_json)


@commands.command()
def compare(
    baseline: Annotated[str, Argument(metavar="A", help="The baseline campaign.")],
    candidate: Annotated[str, Argument(metavar="B", help="The campaign to judge against it.")],
    as_json: AsJson = False,
) -> None:
    """Say whether B is better or worse than A, question by question. Exits with 0 whatever the verdict."""
    from control_plane.cli.compare_output import comparison_lines, show

    show(_get("compare", baseline=baseline, candidate=candidate), comparison_lines, as_json=as_json)


@commands.command()
def explain(
    question: Annotated[str, Argument(metavar="QUESTION", help="A question's id.")],
    baseline: Annotated[str | None, Argument(metavar="[A]", help="Default: the last campaign that did better.")] = None,
    candidate: Annotated[str | None, Argument(metavar="[B]", help="Default: the latest campaign.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a question's history, and where its attempts in two campaigns part."""
    from control_plane.cli.compare_output import explanation_lines, show

    show(_get("explain", question=question, baseline=baseline, candidate=candidate), explanation_lines, as_json=as_json)


@commands.command()
def gate(
    campaign_id: CampaignId,
    baseline: Annotated[str | None, Option(metavar="ID", help="The campaign not to fall behind.")] = None,
    min_score: Annotated[float | None, Option(min=0, max=1, help="The lowest mean score that passes.")] = None,
    margin: Annotated[float | None, Option(min=0, max=1, help="The fall to tolerate. Default: 0.05.")] = None,
    max_unscored: Annotated[float | None, Option(min=0, max=1, help="A share of attempts. Default: 0.1.")] = None,
    markdown: Annotated[Path | None, Option(dir_okay=False, help="Write the summary here too.")] = None,
    junit: Annotated[Path | None, Option(dir_okay=False, help="Write JUnit XML here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check a pull request. Exits with 0 passed, 1 regression, 2 bad usage, 3 inconclusive, 4 too many unscored."""
    from control_plane.cli.compare_output import show

    if baseline is None and min_score is None:
        raise InvalidInput("Give --baseline ID, --min-score X, or both.")
    bar = {"baseline": baseline, "min_score": min_score, "margin": margin, "max_unscored": max_unscored}
    try:
        result = _get("gate", candidate=campaign_id, **bar)
        for path, text in ((markdown, result["markdown"]), (junit, result["junit_xml"])):
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
    except (AssayError, OSError) as error:
        # Other commands exit with 1 on these, which here would read as a regression.
        raise InvalidInput(str(error)) from None
    show(result, lambda reply: reply["markdown"].splitlines(), as_json=as_json)
    raise typer.Exit(result["exit_code"])
