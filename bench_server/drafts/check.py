"""What would keep a question from being published or scored, line by line. It opens no file."""

from collections.abc import Collection, Iterator
from typing import Any

from assay_core.bounded_yaml import YamlError, line_of, load_yaml
from assay_core.drafting import Check, CheckRequest, Fault
from assay_core.errors import AssayError
from assay_core.paths import relative_path
from assay_core.question import Question
from bench_server.bank import InvalidQuestion, Location, validate_question
from bench_server.catalog import Catalog
from bench_server.custom_banks import QUESTION_ID, publishable_id
from bench_server.grading.verifiers.registry import VERIFIERS, UnusableReference, build_verifier

_MET_BY_DOING_NOTHING = {"token_budget", "turn_budget", "duration_budget", "no_retries"}
# The id is the name of a folder.
_MAX_ID = 100


def check_draft(request: CheckRequest, catalog: Catalog) -> Check:
    source = request.question_yaml.encode(errors="replace")
    try:
        raw = load_yaml(source)
        question = validate_question(raw)
    except YamlError as error:
        return Check(faults=[Fault(line=error.line, message=str(error))])
    except InvalidQuestion as invalid:
        return Check(faults=[Fault(line=line_of(source, place), message=why) for place, why in invalid.faults[:50]])
    needed: list[str] = []
    faults = [
        Fault(line=line_of(source, place), message=f"{'.'.join(map(str, place))}: {why}")
        for place, why in list(_faults(question, request.files, needed))[:50]
    ]
    holder = catalog.entries.get(question.id)
    return Check(
        faults=faults or _refusals(raw, needed),
        needed_files=needed,
        taken_by=holder.summary.bank_id if holder else None,
    )


def _refusals(raw: Any, files: Collection[str]) -> list[Fault]:
    try:
        publishable_id(raw, files)
    except AssayError as refusal:
        return [Fault(message=str(refusal))]
    return []


def _faults(question: Question, files: Collection[str], needed: list[str]) -> Iterator[tuple[Location, str]]:
    """Fills `needed` on the way."""
    if not QUESTION_ID.fullmatch(question.id) or len(question.id) > _MAX_ID:
        yield ("id",), f"use up to {_MAX_ID} letters, digits, '_' and '-'"
    for index, file in enumerate(question.data_files):
        if file.path in needed:
            yield ("data_files", index, "path"), f"{file.path} is declared twice"
        elif file.path not in files:
            yield ("data_files", index, "path"), f"{file.path} is missing. Upload it, or remove this entry"
        needed.append(file.path)
    references = {reference.key: index for index, reference in enumerate(question.reference_answers)}
    for index, criterion in enumerate(question.scoring_checklist):
        place: Location = ("scoring_checklist", index)
        if criterion.verify not in VERIFIERS:
            yield (*place, "verify"), f"there is no verifier {criterion.verify!r}"
            continue
        if criterion.id in references:
            place = ("reference_answers", references[criterion.id])
        try:
            for path in build_verifier(criterion, question.reference_for(criterion)).question_files():
                # In a bank, `../` would reach the private files of the questions beside it.
                if relative_path(path) != path:
                    raise ValueError(f"write the path {path} as {relative_path(path)}")
                needed += [path] * (path not in needed)
                if path not in files:
                    yield place, f"its file {path} is missing. Upload it"
        except (UnusableReference, ValueError) as error:
            yield place, str(error)
    if all(criterion.verify in _MET_BY_DOING_NOTHING for criterion in question.scoring_checklist):
        yield ("scoring_checklist",), "an agent that does nothing meets all of these. Add a criterion for the result"
