"""Sorts successful tool calls into the event types and sources of the question format.

The protocol carries neither, so they are inferred from a tool's name, or from the programs and code that it ran.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import regex

from assay_core.submission import ToolCall
from bench_server.grading.verifiers.calls import as_text
from bench_server.grading.verifiers.shell import commands

EventType = Literal[
    "structure_retrieval",
    "structure_construction",
    "calculation_execution",
    "script_execution",
    "file_editing",
    "validation",
    "data_analysis",
    "other",
]
Source = Literal["database", "scientific_library", "mcp_tool", "bash_script", "model_only", "unknown"]

_SHELL_TOOL = r"(?:(?:run|execute|exec) )?(?:bash|shell|terminal)(?: command| script)?|(?:run|execute|exec) command"
_PYTHON_TOOL = r"(?:(?:run|execute|exec) )?i?python(?: code| script| repl)?|(?:run|execute) code|code interpreter"
_EDITING_TOOL = r"(?:write|edit|create|append)(?: to)? file|write|(?:multi )?edit|apply patch|str replace.*"
_DATABASES = r"materials ?project|mp|optimade|oqmd|aflow|cod|icsd|jarvis|nomad|pubchem"

# Words of a tool's name, such as `build_slab`.
_NAMED: dict[EventType, str] = {
    "structure_retrieval": rf"{_DATABASES}"
    r"|(?:fetch|get|search|query|retrieve|download) (?:\w+ )?(?:structure|crystal)s?",
    "structure_construction": r"(?:build|make|create|generate|construct) (?:\w+ )?"
    r"(?:structure|crystal|bulk|slab|surface|supercell|molecule|interface|defect)s?",
    "calculation_execution": r"calculate|calculation|simulate|simulation|relax|optimi[sz]e|scf|dft|md"
    r"|run (?:vasp|abacus|lammps|cp2k|qe)|submit job",
    "validation": r"validate|validation|verify|check|checkcif",
    "data_analysis": r"analy[sz]e|analysis|fit|plot|statistics",
}
_PROGRAMS: dict[EventType, str] = {
    "structure_construction": r"packmol|atomsk",
    "calculation_execution": r"vasp(?:_\w+)?|(?:pw|ph|cp|neb)\.x|lmp(?:_\w+)?|lammps|abacus|abinit|cp2k(?:\.\w+)?"
    r"|gpaw|siesta|castep|xtb|orca|gmx|dftb\+|phonopy",
    "validation": r"pytest|checkcif|platon",
    "data_analysis": r"gnuplot|Rscript",
}
_PYTHON_NAMES: dict[EventType, str] = {
    "structure_retrieval": r"MPRester|OptimadeRester|OptimadeClient|pymatgen\.ext|jarvis\.db|pubchempy",
    "structure_construction": r"ase\.build|ase\.spacegroup|SlabGenerator|make_supercell|from_spacegroup"
    r"|(?:Structure|Molecule|Atoms)(?=\()",
    "calculation_execution": r"get_potential_energy|get_forces|get_stress|ase\.optimize|ase\.md|pyscf|lammps(?=\()",
    "validation": r"StructureMatcher|SpacegroupAnalyzer|is_valid|pytest",
    "data_analysis": r"pandas|scipy|sklearn|matplotlib|statistics|polyfit|lstsq|PhaseDiagram|EquationOfState",
}
_LIBRARY_IMPORT = (
    r"(?:import|from) +(?:[\w ]{1,40}, *){0,9}"
    r"(?:pymatgen|ase|numpy|scipy|pandas|sklearn|spglib|phonopy|rdkit|gemmi|pyscf|matminer|MDAnalysis|molcrys_kit)"
)
_STRUCTURE_SITES = r"materialsproject\.org|crystallography\.net|oqmd\.org|aflow(?:lib)?\.org|nomad-lab\.eu|optimade"
_SQL = r"sqlite3|duckdb|psql|mysql"
_MAX_SCRIPT_DEPTH = 3


@dataclass
class Event:
    types: set[EventType] = field(default_factory=set)
    sources: set[Source] = field(default_factory=set)
    scripts_read: set[tuple[str, ...]] = field(default_factory=set)


def events(calls: Sequence[ToolCall]) -> Iterator[Event]:
    # By file name, what the agent wrote: running a script counts as running its text.
    written: dict[str, str] = {}
    for call in calls:
        event = _event(call, written)
        if call.succeeded:
            if "structure_retrieval" in event.types:
                event.sources.add("database")
            yield Event(event.types or {"other"}, event.sources or {"unknown"})


def _event(call: ToolCall, written: dict[str, str]) -> Event:
    event = Event()
    # `mcp__server__tool` names the server first.
    full_name, name = _words(call.tool_name), _words(call.tool_name.rpartition("__")[2])
    if regex.match(r"mcp[_.:-]", call.tool_name):
        event.sources.add("mcp_tool")
    if regex.fullmatch(_SHELL_TOOL, name):
        event.sources.add("bash_script")
        _read_shell(_argument(call, "command", "cmd", "script"), event, written)
    elif regex.fullmatch(_PYTHON_TOOL, name):
        _read_python(_argument(call, "code", "script", "command"), event)
    elif regex.fullmatch(_EDITING_TOOL, name):
        if call.succeeded and call.args.get("command") != "view":
            event.types.add("file_editing")
            _note_edit(call, written)
    else:
        event.types |= {kind for kind, words in _NAMED.items() if _mentions(full_name, words)}
        if _mentions(full_name, "sql|database|db"):
            event.sources.add("database")
    return event


def _note_edit(call: ToolCall, written: dict[str, str]) -> None:
    file = _base_name(_argument(call, "path", "file_path", "filename"))
    if old := _argument(call, "old_text", "old_string", "old_str"):
        new = _argument(call, "new_text", "new_string", "new_str")
        written[file] = written.get(file, old).replace(old, new, 1)
    else:
        written[file] = _argument(call, "content", "file_text", "text")


def _read_shell(script: str, event: Event, written: dict[str, str], depth: int = 0) -> None:
    for words, outputs, stdin in commands(script):
        program, arguments = _base_name(words[0]), words[1:]
        files = [name for name in outputs + (arguments if program == "tee" else []) if not name.startswith("/dev/")]
        if (files and program in ("cat", "echo", "printf", "tee")) or (program == "sed" and "-i" in arguments):
            event.types.add("file_editing")
            written |= {_base_name(name): "\n".join(stdin) for name in files if stdin}
        event.types |= {kind for kind, names in _PROGRAMS.items() if regex.fullmatch(names, program)}
        if regex.fullmatch(_SQL, program):
            event.sources.add("database")
        if program in ("curl", "wget") and _mentions(" ".join(arguments), _STRUCTURE_SITES):
            event.types.add("structure_retrieval")
        inline = [argument for option, argument in pairwise(arguments) if option in ("-c", "-m")]
        scripts = [written[name] for name in map(_base_name, words) if name in written]
        code = (*inline, *stdin, *scripts[:1])
        if regex.fullmatch(r"python[0-9.]*|.*\.py", program):
            _read_python("\n".join(code), event)
        elif regex.fullmatch(r"(?:ba|z)?sh|source|.*\.sh", program):
            event.types.add("script_execution")
            if depth < _MAX_SCRIPT_DEPTH and code not in event.scripts_read:
                event.scripts_read.add(code)
                _read_shell("\n".join(code), event, written, depth + 1)
        elif program in ("Rscript", "julia", "perl", "node"):
            event.types.add("script_execution")


def _read_python(code: str, event: Event) -> None:
    code = regex.sub(r"#.*", "", code)
    event.types.add("script_execution")
    event.types |= {kind for kind, names in _PYTHON_NAMES.items() if _mentions(code, names)}
    if _mentions(code, _LIBRARY_IMPORT):
        event.sources.add("scientific_library")
    if _mentions(code, _SQL):
        event.sources.add("database")
    if _mentions(code, "requests|urllib|httpx") and _mentions(code, _STRUCTURE_SITES):
        event.types.add("structure_retrieval")


def _argument(call: ToolCall, *names: str) -> str:
    return next((as_text(call.args[name]) for name in names if name in call.args), "")


def _words(name: str) -> str:
    return " ".join(regex.findall(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])", name[:200])).lower()


def _base_name(path: str) -> str:
    return path.rpartition("/")[2]


def _mentions(text: str, words: str) -> bool:
    return regex.search(rf"\b(?:{words})\b", text) is not None
