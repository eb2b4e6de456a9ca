"""Which questions of the official banks are on offer."""

from pydantic import BaseModel

from bench_server.bank import Bank


class Selection(BaseModel):
    def narrow(self, banks: list[Bank]) -> list[Bank]:
        return banks
