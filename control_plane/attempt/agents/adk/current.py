"""Attempts on one endpoint share an ADK agent, whose model and tools find their own attempt here."""

from contextvars import ContextVar

from control_plane.attempt.agents.base import Attempt

current_attempt: ContextVar[Attempt] = ContextVar("current_attempt")
