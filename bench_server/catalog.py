"""The questions on offer, held in memory."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain
from pathlib import Path

from assay_core.errors import InvalidInput, NotFound
from assay_core.protocol import CatalogPage, CatalogQuery, QuestionSummary, RunRequest
from assay_core.validation import some_of
from bench_server.bank import STARTER_BANK, Bank, Problem, load_bank, load_required_bank
from bench_server.blobs import Blobs
from bench_server.frozen import FrozenQuestion
from bench_server.options import Options
from bench_server.tokens import OPERATOR

FACETS = ("domain", "capability", "task_type", "difficulty", "bank_id", "tags")


@dataclass(frozen=True)
class Entry:
    frozen: FrozenQuestion
    # The token that may see the question's solution and expected values.
    owner: str
    summary: QuestionSummary
    facets: dict[str, tuple[str, ...]]
    search_text: str

    @classmethod
    def of(cls, frozen: FrozenQuestion, bank_id: str, owner: str) -> "Entry":
        question = frozen.question
        summary = QuestionSummary(
            id=question.id,
            bank_id=bank_id,
            capability=list(dict.fromkeys(question.capabilities)),
            task_type=question.task_type,
            domain=question.domain,
            intent=question.intent,
            tags=list(dict.fromkeys(question.tags)),
            difficulty=question.difficulty,
        )
        values = {facet: getattr(summary, facet) for facet in FACETS}
        facets = {facet: tuple(value) if isinstance(value, list) else (value,) for facet, value in values.items()}
        words = [summary.id, summary.intent, summary.domain, *summary.capability, *summary.tags]
        return cls(frozen, owner, summary, facets, "\0".join(words).casefold())


class Catalog:
    def __init__(self, banks: Iterable[Bank] = ()) -> None:
        self.entries: dict[str, Entry] = {}
        self.problems: list[Problem] = []
        # By bank, how often a question was added or replaced.
        self.revisions: Counter[str | None] = Counter()
        self._sorted: list[Entry] | None = None
        for bank in banks:
            self.add_bank(bank)

    def add_bank(self, bank: Bank, owner: str = OPERATOR) -> None:
        if shared := sorted(bank.questions.keys() & self.entries.keys()):
            other = self.entries[shared[0]].summary.bank_id
            raise InvalidInput(
                f"The banks {other} and {bank.bank_id} both have a question {some_of(shared)}. "
                "Ids must be unique: rename one, or leave a bank out."
            )
        for frozen in bank.questions.values():
            self.add(Entry.of(frozen, bank.bank_id, owner))
        self.problems += bank.problems

    def add(self, entry: Entry) -> None:
        self.entries[entry.summary.id] = entry
        self.revisions[entry.summary.bank_id] += 1
        self._sorted = None

    def get(self, question_id: str) -> Entry:
        if question_id not in self.entries:
            raise NotFound(f"There is no question {question_id!r}.")
        return self.entries[question_id]

    def in_order(self) -> list[Entry]:
        if self._sorted is None:
            self._sorted = [self.entries[question_id] for question_id in sorted(self.entries)]
        return self._sorted

    def search(self, query: CatalogQuery, *, with_facets: bool = False) -> CatalogPage:
        found = _matching(self.in_order(), query)
        counts = {facet: self._count(facet, query, found) for facet in FACETS} if with_facets else {}
        return CatalogPage(
            questions=[entry.summary for entry in found[query.offset :][: query.limit]],
            total=len(found),
            offset=query.offset,
            limit=query.limit,
            facets={facet: list(values) for facet, values in counts.items()},
            facet_counts=counts,
        )

    def _count(self, facet: str, query: CatalogQuery, found: list[Entry]) -> dict[str, int]:
        # Choosing another value replaces the chosen one, except that tags add up.
        if facet != "tags" and getattr(query, facet):
            found = _matching(self.in_order(), query.model_copy(update={facet: None}))
        return dict(sorted(Counter(chain.from_iterable([entry.facets[facet] for entry in found])).items()))

    def select(self, request: RunRequest) -> list[Entry]:
        """Named questions keep their order. Filters narrow them, or the whole catalog; the limit comes last."""
        ids = list(dict.fromkeys(request.question_ids or []))
        if unknown := [question_id for question_id in ids if question_id not in self.entries]:
            raise InvalidInput(self._explain_unknown(unknown))
        filters = CatalogQuery(**request.model_dump(include=set(FACETS), exclude_none=True))
        candidates = [self.entries[question_id] for question_id in ids] or self.in_order()
        if not (selected := _matching(candidates, filters)[: request.limit]):
            cause = str(self.problems[0]) if self.problems and not self.entries else "Widen the filters or the limit"
            raise InvalidInput(f"The selection is empty. {cause}.")
        return selected

    def _explain_unknown(self, unknown: list[str]) -> str:
        if broken := [problem for problem in self.problems if problem.question_id == unknown[0]]:
            return f"Question {broken[0].headline}. `assay bank check` on its bank says why."
        close = get_close_matches(unknown[0][:200], self.entries, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"Choose from the catalog: {some_of(sorted(self.entries), 3)}."
        return f"Unknown question: {some_of(unknown)}. {hint}"


def _matching(entries: list[Entry], query: CatalogQuery) -> list[Entry]:
    for facet in FACETS:
        for wanted in query.tags if facet == "tags" else [getattr(query, facet)]:
            if wanted:
                entries = [entry for entry in entries if wanted in entry.facets[facet]]
    if text := (query.q or "").strip().casefold():
        entries = [entry for entry in entries if text in entry.search_text]
    return entries


def official_banks(options: Options, blobs: Blobs) -> list[Bank]:
    banks = [load_required_bank(folder, blobs) for folder in dict.fromkeys(map(Path.resolve, options.bank_dirs))]
    if options.with_starter_bank or not banks:
        starter = load_bank(STARTER_BANK, blobs)
        # A bank that began as a copy of the starter bank takes its place.
        if not any(starter.questions.keys() & bank.questions.keys() for bank in banks):
            banks.append(starter)
    return options.selection.narrow(banks)
