"""Optional dependencies, which are imported only when they are used."""

import shlex
import sys
from importlib.metadata import requires
from importlib.util import find_spec

from assay_core.errors import InvalidInput


def require(module: str, extra: str) -> None:
    """Raises, with the install command, unless the top-level `module` is installed. It is not imported."""
    if not find_spec(module):
        # The extra's own packages, since Assay may have come from a wheel, and is not on any index.
        wanted = [line.partition(";")[0] for line in requires("assay") or [] if line.endswith(f"== '{extra}'")]
        command = shlex.join([sys.executable, "-m", "pip", "install", *wanted])
        raise InvalidInput(f"This needs Assay's `{extra}` extra. Run: {command}")
