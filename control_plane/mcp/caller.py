"""Whose request a tool, a resource or a prompt is answering."""

from contextvars import ContextVar
from dataclasses import dataclass

from control_plane.accounts import User
from control_plane.services import Services


@dataclass(frozen=True)
class Caller:
    assay: Services
    user: User
    # As the client reached this server.
    base_url: str


CALLER: ContextVar[Caller] = ContextVar("caller")


def caller() -> tuple[Services, User]:
    return CALLER.get().assay, CALLER.get().user


def link(path: str) -> str:
    return CALLER.get().base_url + path
