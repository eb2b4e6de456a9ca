"""How long a running server takes to compare two large campaigns, by REST and as a page.

The campaigns are generated, with partial credit, and written to the database before the server starts.
"""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from uuid import uuid4

import httpx2
from common import BIN, PLAIN_PATH, server
from sqlmodel import Session, select

from assay_core.database import Database
from assay_core.protocol import CriterionResult, Grade, TaskEntry
from control_plane.accounts import OWNER
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.campaigns.models import Configuration
from control_plane.campaigns.states import CampaignStatus
from control_plane.home import Home
from control_plane.store.campaigns import CampaignStore
from control_plane.store.tables import MIGRATIONS, AttemptRow, CampaignRow, Table

TARGET_SECONDS = 1


async def add_campaign(store: CampaignStore, questions: int, repeats: int, skill: float) -> str:
    campaign_id, chance = uuid4().hex, random.Random(skill)
    tasks = [TaskEntry(position=n, question_id=f"w{n:05}", version=f"{n:064}") for n in range(questions)]
    configuration = Configuration(question_ids=[task.question_id for task in tasks], repeats=repeats)
    await store.add(
        CampaignRow(campaign_id=campaign_id, owner_id=OWNER.user_id, model_name="openai/m", configuration=configuration)
    )
    await store.move(campaign_id, CampaignStatus.STARTING)
    await store.activate(campaign_id, tasks, configuration=configuration, sandbox=SandboxPolicy())

    def grade_all(db: Session) -> None:
        for row in db.exec(select(AttemptRow).where(AttemptRow.campaign_id == campaign_id)).all():
            passes = {key: chance.random() < skill for key in "abc"}
            row.status, row.score, row.passed = "completed", sum(passes.values()) / 3, all(passes.values())
            row.grade = Grade(
                question_id=row.question_id,
                capability=[],
                domain="agnostic",
                run_status="completed",
                passed_count=sum(passes.values()),
                total_count=3,
                overall_weighted_score=row.score,
                passed=row.passed,
                criteria_results={
                    key: CriterionResult(criterion_id=key, passed=passed, reason="A reason. " * 20)
                    for key, passed in passes.items()
                },
            )

    await store.database.write(grade_all)
    await store.settle(campaign_id, "")
    return campaign_id


async def add_pairs(home: Home, attempts: int) -> dict[int, list[str]]:
    database = Database(home.database, Table.metadata, MIGRATIONS)
    store = CampaignStore(database)
    pairs = {
        repeats: [await add_campaign(store, attempts // repeats, repeats, skill) for skill in (0.7, 0.72)]
        for repeats in (10, 1)
    }
    database.close()
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=10_000, help="in each campaign; a multiple of 10")
    parser.add_argument("--loads", type=int, default=5)
    options, met = parser.parse_args(), True
    with tempfile.TemporaryDirectory(prefix="assay-compare-") as folder:
        pairs = asyncio.run(add_pairs(Home(Path(folder)), options.attempts))
        command = [BIN / "assay", "serve", "--port", "0", "--bench-port", "0"]
        with (
            server(command, path="/login", env={"PATH": PLAIN_PATH, "HOME": folder, "ASSAY_HOME": folder}) as link,
            httpx2.Client(base_url=link.partition("/login")[0], trust_env=False, timeout=60) as client,
        ):
            client.get(link)
            for repeats, (baseline, candidate) in pairs.items():
                pair, questions = {"baseline": baseline, "candidate": candidate}, options.attempts // repeats
                for path in ("/api/evaluations/compare", "/compare"):
                    loads = []
                    for _ in range(options.loads):
                        began = time.perf_counter()
                        client.get(path, params=pair).raise_for_status()
                        loads.append(time.perf_counter() - began)
                    print(
                        f"{questions:,} questions × {repeats}, {path}: {loads[0]:.2f} s at first, "
                        f"median {statistics.median(loads):.2f} s, worst {max(loads):.2f} s"
                    )
                    met &= max(loads) < TARGET_SECONDS
                found = client.get("/api/evaluations/compare", params=pair).json()
                met &= found["questions"] == questions and found["verdict"] is not None
    if not met:
        sys.exit(f"Missed: every comparison under {TARGET_SECONDS} s, with a verdict on all questions.")


if __name__ == "__main__":
    main()
