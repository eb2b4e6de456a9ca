"""The examples in the docs, for tests that run them."""

import re

from tests.support.processes import CHECKOUT


def example(page, language):
    """The first block of that language."""
    return re.search(rf"```{language}\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL)[1]
