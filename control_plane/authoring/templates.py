"""The default template, and each user's own."""

import re
from collections.abc import Callable
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from assay_core.errors import Conflict, InvalidInput
from assay_core.file_text import Unreadable, parse_json, read_text
from assay_core.models.text import clean_json
from assay_core.validation import describe_errors, some_of
from control_plane.accounts import User
from control_plane.authoring.default_template import DEFAULT_TEMPLATE
from control_plane.authoring.examiner import Examiner
from control_plane.authoring.models import Template
from control_plane.settings import Settings
from control_plane.store.drafts import TemplateStore

DEFAULT = "default"
_MAX_BYTES = 100_000


class TemplateSummary(BaseModel):
    template_id: str
    name: str
    template_version: str | None
    is_default: bool
    sha256: str

    @classmethod
    def of(cls, template_id: str, template: Template, /, **more: Any) -> Self:
        shown = {name: getattr(template, name) for name in ("name", "template_version", "sha256")}
        return cls(template_id=template_id, is_default=template_id == DEFAULT, **shown, **more)


class TemplateDetail(TemplateSummary):
    template: dict[str, Any]


class Templates:
    def __init__(self, settings: Callable[[], Settings], store: TemplateStore, examiner: Examiner) -> None:
        self._settings = settings
        self._store = store
        self._examiner = examiner

    async def visible(self, user: User) -> list[TemplateSummary]:
        own = [TemplateSummary.of(row.template_id, row.template) for row in await self._store.of_owner(user.user_id)]
        return [TemplateSummary.of(DEFAULT, self._default()), *own]

    async def load(self, user: User, template_id: str) -> Template:
        return self._default() if template_id == DEFAULT else await self._store.get(user.user_id, template_id)

    async def get(self, user: User, template_id: str) -> TemplateDetail:
        template = await self.load(user, template_id)
        return TemplateDetail.of(template_id, template, template=template.model_dump(exclude_none=True))

    async def save(self, user: User, raw: dict[str, Any], replaces: str | None = None) -> TemplateSummary:
        _require_custom(replaces)
        try:
            template_id, template = await self._valid(raw)
        except ValueError as error:
            raise (Conflict if replaces else InvalidInput)(f"The template is not valid: {error}.") from None
        _require_custom(template_id)
        await self._store.put(user.user_id, template_id, template, replaces)
        return TemplateSummary.of(template_id, template)

    async def delete(self, user: User, template_id: str) -> None:
        _require_custom(template_id)
        await self._store.delete(user.user_id, template_id)

    async def _valid(self, raw: dict[str, Any]) -> tuple[str, Template]:
        template = _parsed(raw)
        template_id = re.sub(r"[^a-z0-9_]+", "-", template.name.lower()).strip("-_")
        if not 0 < len(template_id) <= 80:
            raise ValueError("name: its id is made of its letters a to z and digits, and needs 1 to 80 characters")
        if unknown := sorted(set(template.executable_verify_types) - set(await self._examiner.verifiers())):
            raise ValueError(f"executable_verify_types: there is no verifier {some_of(unknown)}")
        return template_id, template

    def _default(self) -> Template:
        if not (path := self._settings().session_question_generator.template_path):
            return DEFAULT_TEMPLATE
        try:
            return _parsed(parse_json(read_text(path)))
        except (OSError, Unreadable, ValueError) as error:
            why = getattr(error, "strerror", error)
            raise InvalidInput(f"The file in session_question_generator.template_path is no template: {why}.") from None


def _parsed(raw: Any) -> Template:
    try:
        template = Template.model_validate(clean_json(raw))
    except ValidationError as invalid:
        raise ValueError(describe_errors(invalid.errors()[:3])) from None
    if len(template.model_dump_json().encode()) > _MAX_BYTES:
        raise ValueError(f"it is over {_MAX_BYTES:,} bytes")
    return template


def _require_custom(template_id: str | None) -> None:
    if template_id == DEFAULT:
        raise Conflict("The default template is read-only. Save a copy under another name.")
