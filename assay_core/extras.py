"""Optional dependencies, which are imported only when they are used."""

from importlib.util import find_spec

from assay_core.errors import InvalidInput


def require(module: str, extra: str) -> None:
    """Raises, with the install command, unless the top-level `module` is installed. It is not imported."""
    if not find_spec(module):
        command = f".venv/bin/pip install -e '.[{extra}]'"
        raise InvalidInput(f"This needs Assay's `{extra}` extra. In Assay's checkout, run: {command}")
