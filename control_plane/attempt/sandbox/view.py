"""Which of the host's files a sandbox shows, and which it masks among them."""

import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox.policy import SandboxPolicy

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SETTINGS = ("/etc/ld.so.cache", "/etc/alternatives")
_NETWORK_SETTINGS = (
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
    "/etc/ca-certificates",
)
# Not the whole prefix: it may also hold pip's credentials, other environments, or be somebody's home.
_PYTHON_PARTS = ("bin", "lib", "lib64", "pyvenv.cfg")
_BANK_PACKAGE = "bench_server"


@dataclass(eq=False)
class View:
    # The path in the sandbox, and the real path on the host that is shown there.
    shown: dict[Path, Path] = field(default_factory=dict)
    # The path in the sandbox, and where it points.
    links: dict[Path, Path] = field(default_factory=dict)

    def show(self, path: Path) -> None:
        if not path.exists() or self._covers(path):
            return
        real = path.resolve()
        if path.is_symlink() and self._covers(real):
            self.links[path] = real
        else:
            self.shown[path] = real

    def masks(self, hidden: Iterable[Path]) -> dict[Path, Path]:
        """Each place in the sandbox where a hidden path would show, with its real path."""
        reals = {os.path.realpath(path) for path in hidden}
        return {
            place / os.path.relpath(real, source): Path(real)
            for real in reals
            for place, source in self.shown.items()
            if f"{real}/".startswith(f"{source}/") and Path(real).exists()
        }

    def _covers(self, path: Path) -> bool:
        return any(path.is_relative_to(place) for place in (*self.shown, *self.links))


def view_and_masks(folder: AttemptFolder, policy: SandboxPolicy) -> tuple[View, dict[Path, Path]]:
    return _view_and_masks(policy.network, tuple(policy.mounts), (*policy.hidden, folder.root.parent))


def is_shown(path: Path, policy: SandboxPolicy) -> bool:
    view, masks = _view_and_masks(policy.network, tuple(policy.mounts), tuple(policy.hidden))
    around = [place for place in (*view.shown, *view.links, *masks) if path.is_relative_to(place)]
    return bool(around) and max(around, key=lambda place: len(place.parts)) not in masks


def python_mounts(prefix: Path, policy: SandboxPolicy) -> list[Path]:
    """What a virtual environment needs that the sandbox does not show already."""
    program = prefix / "bin/python"
    bases = dict.fromkeys(hop.parents[1] for hop in (program, *_link_chain(program)))
    parts = (base / part for base in bases for part in _PYTHON_PARTS)
    return [program.parent, *(path for path in parts if path.exists() and not is_shown(path, policy))]


# The attempts of a campaign share these, and working them out costs as much as running a command.
@lru_cache(maxsize=64)
def _view_and_masks(network: bool, mounts: tuple[Path, ...], hidden: tuple[Path, ...]) -> tuple[View, dict[Path, Path]]:
    host = _host_view(network)
    # A mount that the host's view has already, by way of a link such as /lib, is shown at its real path.
    places = [path.resolve() if any(map(path.is_relative_to, host.links)) else path for path in mounts]
    view = View(host.shown | {place: place.resolve() for place in places}, host.links)
    # An agent's own environment may have Assay installed too.
    banks = [bank for place in places for bank in place.glob(f"python*/*-packages/{_BANK_PACKAGE}")]
    return view, view.masks([*private_paths(), *hidden, *banks])


@cache
def _host_view(network: bool) -> View:
    view = View()
    for name in (*_SYSTEM, *_SETTINGS, *(_NETWORK_SETTINGS if network else ())):
        view.show(Path(name))
    for prefix in _python_prefixes():
        for part in _PYTHON_PARTS:
            if view.masks(private_paths()).keys() & set(prefix.parents) and (prefix / part).exists():
                # Python lies in a masked folder, as in a checkout under /usr/src, so it needs mounts of its own.
                view.shown[prefix / part] = (prefix / part).resolve()
            else:
                view.show(prefix / part)
    for hop in _link_chain(Path(sys.executable)):
        view.show(hop)
    if not Path(sys.executable).with_name("python").exists():
        view.links[Path("/opt/bin/python")] = Path(sys.executable)
    return view


@cache
def private_paths() -> tuple[Path, ...]:
    """What no agent sees, whatever the policy: the user's home and every copy of the starter bank."""
    paths = [Path.home()]
    for prefix in (*_python_prefixes(), Path("/usr"), Path("/usr/local")):
        paths += prefix.glob(f"lib*/python*/*-packages/{_BANK_PACKAGE}")
    spec = importlib.util.find_spec(_BANK_PACKAGE)
    for package in map(Path, (spec and spec.submodule_search_locations) or ()):
        # A checkout also holds the bank in its history and its tests.
        paths.append(package.parent if (package.parent / "pyproject.toml").exists() else package)
    return tuple(paths)


def environment(policy: SandboxPolicy, home: str, tmp: str) -> dict[str, str]:
    path = (*policy.path, Path(sys.executable).parent, "/opt/bin", "/usr/local/bin", "/usr/bin", "/bin")
    return {
        "PATH": ":".join(map(str, path)),
        "HOME": home,
        "TMPDIR": tmp,
        "USER": "agent",
        # Without it, bash looks the user up at each start.
        "SHELL": "/bin/bash",
        "LC_CTYPE": "C.UTF-8",
        "TERM": "dumb",
        "MPLBACKEND": "Agg",
        # Attempts share the cores; a thread pool in each would make them all slower.
        "OMP_NUM_THREADS": "1",
    }


def _python_prefixes() -> list[Path]:
    prefixes = [Path(sys.base_prefix).resolve(), Path(sys.base_prefix), Path(sys.prefix)]
    return list(dict.fromkeys(prefixes))


def _link_chain(path: Path) -> Iterator[Path]:
    while path.is_symlink():
        path = Path(os.path.normpath(path.parent / path.readlink()))
        yield path
