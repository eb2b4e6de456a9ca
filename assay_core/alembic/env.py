"""Alembic's entry point for both servers. `assay_core.migrations` supplies the connection and the history."""

from typing import Any, Literal

from alembic import context

from assay_core.database import TypedJson


def _render_plain_types(kind: str, item: Any, _context: object) -> str | Literal[False]:
    """Keeps generated migrations free of our own classes, which change while a migration must not."""
    if kind == "type" and isinstance(item, TypedJson):
        return "sa.Text()"
    if kind == "type" and type(item).__name__ == "AutoString":
        return "sa.String()"
    return False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=context.config.attributes["metadata"],
    render_as_batch=True,
    render_item=_render_plain_types,
)
context.run_migrations()
