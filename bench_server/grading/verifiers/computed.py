"""References that hold `{from_sql: ...}` in place of a value, which is then computed at grading time."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import model_validator

from assay_core.question import Criterion, Reference
from bench_server.grading.verifiers.base import Submission, UnusableReference, Verdict, Verifier
from bench_server.grading.verifiers.sql import Query, QueryFailed

_KEY = "from_sql"

# Gives the value of a query, which stands under that key of the reference.
Resolver = Callable[[Query, str], Any]


def _filled(node: Any, resolve: Resolver, key: str = "") -> Any:
    if isinstance(node, list):
        return [_filled(item, resolve, key) for item in node]
    if not isinstance(node, dict):
        return node
    if _KEY not in node:
        return {name: _filled(item, resolve, name) for name, item in node.items()}
    if len(node) > 1:
        raise ValueError(f"{_KEY} stands in place of a value, so it must be the only key of its mapping")
    return resolve(Query.model_validate(node[_KEY]), key)


def queries_in(node: Any) -> list[Query]:
    found: list[Query] = []
    _filled(node, lambda query, _: found.append(query))
    return found


def _stand_in(query: Query, key: str) -> Any:
    return [1, 2] if query.all_rows else {"min": -1e300, "max": 1e300}.get(key, 1)


class Computed(Verifier):
    """Runs the queries, then the verifier that the criterion names with their results in place."""

    criterion: Criterion
    reference: Reference
    queries: list[Query]
    build: Callable[[Criterion, Reference], Verifier]

    @model_validator(mode="after")
    def _is_usable_apart_from_its_queries(self) -> Self:
        self._verifier(_stand_in)
        return self

    def slow_problems(self) -> list[str]:
        return self._verifier(_stand_in).slow_problems()

    def question_files(self) -> list[str]:
        return list(dict.fromkeys([query.file for query in self.queries] + self._verifier(_stand_in).question_files()))

    def check(self, submission: Submission) -> Verdict:
        try:
            verifier = self._verifier(lambda query, _: query.run(submission.question_files))
        except (QueryFailed, UnusableReference) as fault:
            # The cause may quote private data, so only the bank's owner reads it.
            return Verdict(None, "the question's query gave no usable expected value", str(fault))
        return verifier.check(submission)

    def _verifier(self, resolve: Resolver) -> Verifier:
        value, params = _filled([self.reference.value, self.criterion.params], resolve)
        criterion = self.criterion.model_copy(update={"params": params})
        return self.build(criterion, self.reference.model_copy(update={"value": value}))
