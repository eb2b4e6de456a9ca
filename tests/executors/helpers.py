from contextlib import asynccontextmanager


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
