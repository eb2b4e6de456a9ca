"""Which questions of the official banks are on offer."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from assay_core.bounded_yaml import YamlError, load_yaml
from assay_core.errors import InvalidInput
from assay_core.question import AnySpelling, Capability, Domain, Listed, Name, Question, TaskType
from assay_core.validation import describe_errors, some_of
from bench_server.bank import Bank

Names = Annotated[list[Name], Listed]


class Filters(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    capability: Annotated[list[Annotated[Capability, AnySpelling]], Listed] = []
    task_type: Annotated[list[Annotated[TaskType, AnySpelling]], Listed] = []
    domain: Annotated[list[Annotated[Domain, AnySpelling]], Listed] = []
    tags: Names = []

    def all_hold(self, question: Question) -> bool:
        """A question has one of each filter's values, and all of the tags."""
        return set(self.tags) <= set(question.tags) and all(shared for wanted, shared in self._met(question) if wanted)

    def any_holds(self, question: Question) -> bool:
        return any(shared for _, shared in self._met(question))

    def _met(self, question: Question) -> list[tuple[list[Any], set[Any]]]:
        pairs: list[tuple[list[Any], list[Any]]] = [
            (self.capability, question.capabilities),
            (self.task_type, [question.task_type]),
            (self.domain, [question.domain]),
            (self.tags, question.tags),
        ]
        return [(wanted, set(wanted) & set(has)) for wanted, has in pairs]


class Selection(BaseModel):
    """The content of a selection file, `questions.yaml`."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    # Empty means all.
    enabled_questions: Names = []
    disabled_questions: Names = []
    include: Filters = Filters()
    exclude: Filters = Filters()
    limit: NonNegativeInt | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            document = load_yaml(path.read_bytes())
        except YamlError as error:
            raise InvalidInput(f"{path}{f', line {error.line}' if error.line else ''}: {error}.") from None
        if not isinstance(document, dict | None):
            raise InvalidInput(f"{path} must hold `key: value` lines, such as `disabled_questions: [ID]`.")
        return cls.checked({key: value for key, value in (document or {}).items() if value is not None}, str(path))

    @classmethod
    def checked(cls, values: dict[str, Any], source: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as invalid:
            raise InvalidInput(f"{source}: {describe_errors(invalid.errors()[:3])}.") from None

    def overridden_by(self, flags: "Selection") -> "Selection":
        """What the flags include replaces the file's choice. What either excludes stays out."""
        return Selection(
            enabled_questions=flags.enabled_questions or self.enabled_questions,
            disabled_questions=self.disabled_questions + flags.disabled_questions,
            include=Filters(**{name: values or getattr(self.include, name) for name, values in flags.include}),
            exclude=Filters(**{name: values + getattr(self.exclude, name) for name, values in flags.exclude}),
            limit=self.limit if flags.limit is None else flags.limit,
        )

    def narrow(self, banks: list[Bank]) -> list[Bank]:
        if self == Selection():
            return banks
        questions = {name: frozen.question for bank in banks for name, frozen in bank.questions.items()}
        broken = {problem.question_id: problem for bank in banks for problem in bank.problems if problem.left_out}
        if wanted := [name for name in self.enabled_questions if name in broken and name not in questions]:
            raise InvalidInput(f"{broken[wanted[0]]}.")
        if unknown := sorted({*self.enabled_questions, *self.disabled_questions} - questions.keys() - broken.keys()):
            raise InvalidInput(f"No bank has the question {some_of(unknown)}. `mat-bench questions list` shows all.")
        candidates = set(self.enabled_questions or questions) - set(self.disabled_questions)
        matching = [name for name in sorted(candidates) if self._matches(questions[name])]
        if not (chosen := set(matching[: self.limit])):
            raise InvalidInput("The selection is empty. Widen the filters or the limit, in the flags or their file.")
        return [
            replace(bank, questions={name: frozen for name, frozen in bank.questions.items() if name in chosen})
            for bank in banks
        ]

    def _matches(self, question: Question) -> bool:
        return self.include.all_hold(question) and not self.exclude.any_holds(question)
