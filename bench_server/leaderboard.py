"""The leaderboard. Scores are held in memory, and each view reads only those stored since the last."""

import asyncio
import hashlib
import time
from dataclasses import dataclass, field

from pydantic import BaseModel

from assay_core.errors import NotFound
from bench_server.accounts import Visitor
from bench_server.catalog import Catalog
from bench_server.custom_banks import Banks
from bench_server.history import Submitted
from bench_server.standings import Scope, Totals, always_passed, mean_score
from bench_server.store.history import HistoryStore, Score
from bench_server.tokens import OPERATOR

# A grade is stamped a moment before it can be read, and the clock may be set back a little.
OVERLAP_SECONDS = 10
MOST_RUNS_SHOWN = 100


class Standing(Totals):
    rank: int = 0
    agent_id: str
    agent_name: str
    model_name: str
    username: str | None


class QuestionScore(BaseModel):
    question_id: str
    intent: str
    domain: str
    capability: list[str]
    # The mean over its runs.
    overall_weighted_score: float
    passed: bool
    runs: int


@dataclass
class _Agent:
    """One model under one token."""

    names: dict[str, str | None]
    # By run and question. A score is final: only a submission without one is graded again.
    scores: dict[tuple[str, str], Score] = field(default_factory=dict)


@dataclass
class _Board:
    scope: Scope
    revision: int
    stale: set[str]
    # By agent, then by question.
    ranked: dict[str, dict[str, list[Score]]] = field(default_factory=dict)
    unordered: dict[str, Standing] = field(default_factory=dict)
    standings: list[Standing] = field(default_factory=list)


class Leaderboard:
    """`bank_id` chooses one bank. Without it the official banks count, since anyone may fill a custom one."""

    def __init__(self, store: HistoryStore, catalog: Catalog, banks: Banks) -> None:
        self._store = store
        self._catalog = catalog
        self._banks = banks
        self._agents: dict[str, _Agent] = {}
        self._boards: dict[tuple[str, ...], _Board] = {}
        self._read_from = 0.0
        self._updating = asyncio.Lock()

    async def standings(self, bank_id: str | None) -> list[Standing]:
        return (await self._board(bank_id)).standings

    async def agent(
        self, bank_id: str | None, agent: str, offset: int, limit: int
    ) -> tuple[Standing, list[QuestionScore]]:
        """With a page of its questions, by id."""
        board = await self._board(bank_id)
        standing = _find(board, agent)
        ranked = board.ranked[standing.agent_id]
        return standing, [
            QuestionScore(
                **board.scope.entries[question_id].summary.model_dump(),
                question_id=question_id,
                overall_weighted_score=mean_score(ranked[question_id]),
                passed=always_passed(ranked[question_id]),
                runs=len(ranked[question_id]),
            )
            for question_id in sorted(ranked)[offset : offset + limit]
        ]

    async def submissions(
        self, visitor: Visitor | None, bank_id: str | None, agent: str, question_id: str
    ) -> tuple[Standing, list[Submitted]]:
        """The latest of those that rank for one question."""
        board = await self._board(bank_id)
        standing = _find(board, agent)
        if not (scores := board.ranked[standing.agent_id].get(question_id)):
            raise NotFound(f"{standing.agent_name} has no score on question {question_id!r}.")
        latest = sorted(scores, key=lambda score: score.updated_at)[-MOST_RUNS_SHOWN:]
        found = await self._store.first_submissions([score.run_id for score in latest], question_id)
        return standing, [Submitted.seen_by(visitor, submission) for submission in found]

    async def _board(self, bank_id: str | None) -> _Board:
        # Shielded, so that a dropped request cannot free the lock while the thread is still at work.
        return await asyncio.shield(self._current_board(bank_id))

    async def _current_board(self, bank_id: str | None) -> _Board:
        async with self._updating:
            official = [bank for bank in self._banks.all() if bank.source == "official"]
            banks = [self._banks.get(bank_id)] if bank_id else official
            key = tuple(bank.bank_id for bank in banks)
            board = self._boards.get(key)
            revision = sum(self._catalog.revisions[bank] for bank in key)
            if not board or board.revision != revision:
                scope = Scope(entry for entry in self._catalog.in_order() if entry.summary.bank_id in key)
                board = self._boards[key] = _Board(scope, revision, stale=set(self._agents))
            await self._read_new_scores()
            if board.stale:
                await asyncio.to_thread(self._recount, board)
            return board

    async def _read_new_scores(self) -> None:
        started = time.time()
        found: dict[tuple[str, str], list[Score]] = {}
        for score in await self._store.scores_since(self._read_from):
            found.setdefault((score.token_id, score.model_name), []).append(score)
        new_tokens = {token_id for token_id, model in found if _agent_id(token_id, model) not in self._agents}
        token_names = await self._store.token_names(new_tokens) if new_tokens else {}
        for (token_id, model), scores in found.items():
            if (agent_id := _agent_id(token_id, model)) not in self._agents:
                name, username = token_names[token_id]
                username = OPERATOR if token_id == OPERATOR else username
                self._agents[agent_id] = _Agent(
                    {"agent_name": name or model, "model_name": model, "username": username}
                )
            known = self._agents[agent_id].scores
            if unseen := {key: score for score in scores if (key := (score.run_id, score.question_id)) not in known}:
                known |= unseen
                for board in self._boards.values():
                    board.stale.add(agent_id)
        self._read_from = started - OVERLAP_SECONDS

    def _recount(self, board: _Board) -> None:
        for agent_id in board.stale:
            agent = self._agents[agent_id]
            if ranked := board.scope.ranked(agent.scores.values()):
                board.ranked[agent_id] = ranked
                board.unordered[agent_id] = Standing(
                    **dict(board.scope.totals(ranked)), **agent.names, agent_id=agent_id
                )
        standings: list[Standing] = []
        for standing in sorted(board.unordered.values(), key=lambda s: (-s.points, s.agent_name, s.agent_id)):
            tied = standings and standings[-1].points == standing.points
            standings.append(standing.model_copy(update={"rank": standings[-1].rank if tied else len(standings) + 1}))
        board.standings = standings
        board.stale.clear()


def _agent_id(token_id: str, model_name: str) -> str:
    return hashlib.sha256(f"{token_id}/{model_name}".encode()).hexdigest()[:24]


def _find(board: _Board, agent: str) -> Standing:
    """By its id or, as in the original, by its name. Of namesakes, the one that ranks highest."""
    for attribute in ("agent_id", "agent_name"):
        for standing in board.standings:
            if getattr(standing, attribute) == agent:
                return standing
    raise NotFound(f"No agent {agent!r} is on this leaderboard.")
