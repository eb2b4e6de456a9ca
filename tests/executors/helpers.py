import asyncio
from contextlib import asynccontextmanager


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


@asynccontextmanager
async def closing(executor):
    try:
        yield executor
    finally:
        await executor.close()


def ignore(event):
    pass


def sleeping(make_spec, sleepers):
    return make_spec(agent="reference", solution=f"import os; os.execlp('bash', 'bash', '-c', {sleepers.command!r})")
