"""A multipart form of files and the JSON part `options`."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import BinaryIO, TypeVar

from fastapi import Request
from pydantic import BaseModel, ValidationError

from assay_core.errors import InvalidInput
from assay_core.forms import read_form
from assay_core.validation import describe_errors

Options = TypeVar("Options", bound=BaseModel)


@asynccontextmanager
async def read_upload(request: Request, model: type[Options]) -> AsyncIterator[tuple[Mapping[str, BinaryIO], Options]]:
    async with read_form(request, "options") as (text, files):
        try:
            options = model.model_validate_json(text or "{}")
        except ValidationError as invalid:
            raise InvalidInput(f"The options are not valid: {describe_errors(invalid.errors())}.") from None
        yield files, options
