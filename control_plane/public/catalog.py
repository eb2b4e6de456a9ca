"""The tasks of the installed `inspect_evals`, read from its `eval.yaml` files without importing it."""

import subprocess
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from assay_core.errors import InvalidInput
from assay_core.extras import require
from control_plane.public.models import PublicBenchmark

_LOCATE = "import importlib.util as u; print(u.find_spec('inspect_evals').submodule_search_locations[0])"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def benchmarks_in(python: Path, *, ours: bool) -> list[PublicBenchmark]:
    if ours:
        require("inspect_evals", "inspect")
    return _read(python)


@lru_cache(maxsize=4)
def _read(python: Path) -> list[PublicBenchmark]:
    try:
        found = subprocess.run([python, "-I", "-c", _LOCATE], capture_output=True, text=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        raise InvalidInput(
            f"{python} is not a Python that has inspect-evals. Mend the setting `inspect.python`, "
            f"or run: {python} -m pip install inspect-evals openai"
        ) from None
    files = Path(found.stdout.strip()).glob("*/eval.yaml")
    listed = (one for file in files for one in _tasks(yaml.load(file.read_bytes(), _LOADER)))
    return sorted(listed, key=lambda one: one.task.lower())


def _tasks(about: dict[str, Any]) -> Iterator[PublicBenchmark]:
    metadata = about.get("metadata") or {}
    requires = metadata.get("requires") or {}
    downloads = [str(asset["source"]) for asset in about.get("external_assets") or []]
    needs = {
        "download": downloads,
        "Docker": metadata.get("sandbox"),
        "internet": requires.get("internet"),
        "GPU": requires.get("gpu") or any(task.get("gpu") for task in about["tasks"]),
        "extra packages": about.get("dependency") or about.get("isolated"),
    }
    for task in about["tasks"]:
        yield PublicBenchmark(
            task=task["name"],
            title=about["title"],
            description=about["description"].strip(),
            group=about["group"],
            tags=about.get("tags") or [],
            url=link if str(link := about.get("arxiv")).startswith(("https://", "http://")) else None,
            samples=task.get("dataset_samples"),
            downloads=downloads,
            needs=[need for need, needed in needs.items() if needed],
            extra=about.get("dependency"),
        )


def search(benchmarks: Iterable[PublicBenchmark], words: str, *, offline: bool) -> list[PublicBenchmark]:
    """Those with every word. With `offline`, only those that need nothing but the model."""

    def matches(one: PublicBenchmark) -> bool:
        text = " ".join([one.task, one.title, one.description, one.group, *one.tags]).lower()
        return all(word in text for word in words.lower().split())

    return [one for one in benchmarks if matches(one) and not (offline and one.needs)]
