"""What the control plane asks of a worker. A job travels as JSON, in place of an attempt's prompt."""

from typing import Any

from pydantic import BaseModel


class CompletionJob(BaseModel):
    instruction: str
    message: str
    reply_schema: dict[str, Any]


class ProjectionJob(BaseModel):
    instruction: str
    invocation: dict[str, Any]
    verifiers: list[str]
