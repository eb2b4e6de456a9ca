from typing import Annotated

from fastapi import Depends, Request, Security
from fastapi.security import APIKeyHeader

from bench_server.services import Services
from bench_server.store.tables import TokenRow

_token_header = APIKeyHeader(name="X-API-Token", auto_error=False)


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Bench = Annotated[Services, Depends(_services)]


async def _caller(bench: Bench, token: Annotated[str | None, Security(_token_header)]) -> TokenRow:
    return await bench.tokens.identify(token)


Caller = Annotated[TokenRow, Depends(_caller)]
