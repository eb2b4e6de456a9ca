"""From a submission to the rows of its job and campaigns. Nothing is stored or spent here."""

from typing import Any
from uuid import uuid4

from pydantic import ValidationError

from assay_core.bank_profile import BenchmarkEntry
from assay_core.errors import InvalidInput, NotFound
from assay_core.tokens import hash_token
from assay_core.validation import describe_errors
from control_plane.accounts import User
from control_plane.evalhub.directory import Directory
from control_plane.evalhub.models import MAX_BENCHMARKS, Collection, Part, Submission
from control_plane.evalhub.provider import Order
from control_plane.evalhub.standing import DEFAULT_THRESHOLD
from control_plane.evalhub.target import campaign_fields
from control_plane.settings import Settings
from control_plane.store.tables import CampaignRow, JobRow


class UnknownReference(InvalidInput):
    """A submission names a provider, benchmark or collection that is not on offer."""


async def plan(
    user: User, submission: Submission, directory: Directory, settings: Settings
) -> tuple[JobRow, list[CampaignRow]]:
    try:
        collection = directory.collection(submission.collection.id) if submission.collection else None
        shared = campaign_fields(submission.model, settings) | {
            "experiment": submission.experiment and submission.experiment.name,
            "max_parallelism": settings.max_concurrency,
        }
        entries = _entries(submission, collection)
        planned = [await _plan_part(user, submission.name, entry, directory, shared) for entry in entries]
    except NotFound as error:
        raise UnknownReference(str(error)) from None
    except ValidationError as error:
        raise InvalidInput(f"{describe_errors(error.errors()[:3])}.") from None
    criteria = submission.pass_criteria or (collection.pass_criteria if collection else None)
    job = JobRow(
        job_id=uuid4().hex,
        owner_id=user.user_id,
        fingerprint=hash_token(submission.model_dump_json()),
        threshold=criteria.threshold if criteria else DEFAULT_THRESHOLD,
        unreported=submission.experiment is not None,
        submission=submission,
        parts=[part for part, _ in planned],
        kinds=[directory.sources[part.provider_id].kind for part, _ in planned],
    )
    return job, [campaign for _, campaign in planned]


def _entries(submission: Submission, collection: Collection | None) -> list[BenchmarkEntry]:
    if not (collection and submission.collection):
        return list(submission.benchmarks or [])
    if len(collection.benchmarks) > MAX_BENCHMARKS:
        raise InvalidInput(f"A job holds {MAX_BENCHMARKS} benchmarks at most. Split the collection.")
    overrides = {(one.provider_id, one.id): one for one in submission.collection.benchmarks or []}
    if stray := overrides.keys() - {(one.provider_id, one.id) for one in collection.benchmarks}:
        raise NotFound(f"The collection {collection.resource.id} has no benchmark {min(stray)[1]} to override.")
    entries = []
    for entry in collection.benchmarks:
        override: BenchmarkEntry = overrides.get((entry.provider_id, entry.id), entry)
        parameters = _parameters(entry) | _parameters(override)
        given = {name: value for name, value in override if value is not None}
        entries.append(entry.model_copy(update=given | {"parameters": parameters}))
    return entries


def _parameters(entry: BenchmarkEntry) -> dict[str, Any]:
    """`limit` and `num_examples` are one parameter, so that either overrides the other."""
    return {"limit" if name == "num_examples" else name: value for name, value in (entry.parameters or {}).items()}


async def _plan_part(
    user: User, job_name: str, entry: BenchmarkEntry, directory: Directory, shared: dict[str, Any]
) -> tuple[Part, CampaignRow]:
    benchmark = directory.benchmark(entry.id, entry.provider_id)
    primary, criteria = entry.primary_score or benchmark.primary_score, entry.pass_criteria or benchmark.pass_criteria
    if primary != benchmark.primary_score and primary.metric not in benchmark.metrics:
        raise InvalidInput(f"{benchmark.id} has no metric {primary.metric!r}. It has {', '.join(benchmark.metrics)}.")
    order = Order(benchmark, _parameters(entry), shared | {"label": f"{job_name[:120]}: {benchmark.name[:78]}"})
    campaign = await directory.sources[entry.provider_id].draft(user, order)
    part = Part(
        id=benchmark.id,
        provider_id=entry.provider_id,
        campaign_id=campaign.campaign_id,
        weight=entry.weight or 1,
        primary_score=primary,
        threshold=criteria.threshold if criteria else None,
        result_interpretation=benchmark.agent.result_interpretation,
        complements=directory.provider(entry.provider_id).agent.complements,
    )
    return part, campaign
