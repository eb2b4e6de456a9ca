"""The examples in the docs, for tests that run them."""

import re

from tests.support.processes import CHECKOUT


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL)


def example(page, language):
    return examples(page, language)[0]
