"""What the control plane and a worker process say to each other, one JSON document a line."""

from typing import Literal

from pydantic import BaseModel

from control_plane.attempt.sandbox.policy import Backend, SandboxPolicy
from control_plane.attempt.spec import AttemptSpec, Event, Outcome

MAX_LINE_BYTES = 2**30


class Message(BaseModel):
    # Tells runs apart, even two tries of one attempt.
    run: int = 0

    def encode(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode() + b"\n"


class Order(Message):
    start: AttemptSpec | None = None
    cancel: bool = False
    # The answer to the run's oldest open request for a permit or a receipt.
    permitted: bool = False
    # An agent and a provider to import.
    warm: tuple[str, str | None] | None = None
    # For a cluster's driver: a back end to choose or a policy to try, on every node. The answer is the back end.
    check: Backend | Literal["auto"] | SandboxPolicy | None = None


class Report(Message):
    """With nothing else in it, it says that a cancelled run has stopped."""

    event: Event | None = None
    outcome: Outcome | None = None
    asks_permit: bool = False
    asks_receipt: bool = False
