"""The server in a few numbers."""

from pydantic import BaseModel

from bench_server.services import Services


class Overview(BaseModel):
    total_questions: int
    # On the leaderboard of the official banks, where a question is worth one point.
    total_points: int
    total_agents: int
    total_evaluations: int
    token_registration: bool
    bank_management: bool


async def overview(bench: Services) -> Overview:
    standings = await bench.leaderboard.standings(None)
    return Overview(
        total_questions=len(bench.catalog.entries),
        total_points=sum(bank.question_count for bank in bench.banks.all() if bank.source == "official"),
        total_agents=len(standings),
        total_evaluations=sum(standing.evaluations for standing in standings),
        token_registration=bench.options.allow_token_registration,
        bank_management=bench.options.allow_bank_management,
    )
