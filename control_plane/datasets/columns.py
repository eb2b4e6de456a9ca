"""Which column plays which role."""

import re
import unicodedata
from functools import lru_cache

from assay_core.errors import InvalidInput
from assay_core.validation import some_of
from control_plane.datasets.options import Columns
from control_plane.datasets.table import Table

# The likeliest first. `answer` and `output` are the reference, unless a clearer name stands beside them.
_NAMES = {
    "question": "question questions questiontext prompt query problem instruction userinput input task q "
    "frage pregunta pergunta domanda вопрос 问题 質問",
    "answer": "expectedanswer goldenanswer goldanswer correctanswer referenceanswer groundtruth expectedoutput "
    "expected answerkey finalanswer gold target answer answers answerstext reference ideal correct label solution "
    "output antwort reponse respuesta resposta risposta ответ 答案 回答 a",
    "id": "id questionid qid uid",
    "context": "context contexts retrievalcontext retrievedcontexts passage kontext contexte contexto",
    "recorded": "recordedanswer recorded actualoutput actualanswer actual existinganswer modelanswer modeloutput "
    "modelresponse agentanswer generatedanswer prediction response",
    "choices": "choices options choicestext",
}
_USUAL = {role: names.split() for role, names in _NAMES.items()}
_ALL_USUAL = {name for names in _USUAL.values() for name in names}
_ONE_OPTION = re.compile(r"(?:option|choice)s?([a-z]|[0-9]{1,2})")


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """Without case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name[:200]).casefold()))


def known_names(chosen: Columns) -> set[str]:
    """What marks a row as the header."""
    given = [*chosen.model_dump(exclude={"choices"}).values(), *(chosen.choices or [])]
    return _ALL_USUAL | {plain(name) for name in given if name}


def map_columns(table: Table, chosen: Columns) -> Columns:
    given = chosen.model_dump(exclude={"choices"}, exclude_none=True)
    roles = {role: name and _find(table, name) for role, name in given.items()}
    choices = [_find(table, name) for name in chosen.choices or [] if name]
    for role in ("question", "answer", "id", "context", "recorded"):
        if role not in roles:
            roles[role] = _guess(table, role, [*roles.values(), *choices])
    if chosen.choices is None:
        choices = _guess_choices(table, roles)
    return Columns(**roles, choices=choices)


def require_complete(table: Table, columns: Columns) -> None:
    for role, name in (("question", columns.question), ("answer", columns.answer)):
        if not name:
            raise InvalidInput(
                f"It is not clear which column holds the {role}. Choose one (--{role}): {some_of(table.columns, 20)}."
            )
    if columns.answer in (columns.question, columns.context):
        raise InvalidInput(f"The column {columns.answer} cannot be both the answer and part of the prompt.")


def _find(table: Table, name: str) -> str:
    alike = [name] if name in table.columns else [one for one in table.columns if plain(one) == plain(name)]
    if len(alike) != 1:
        raise InvalidInput(f"There is no column {name!r}. The columns are {some_of(table.columns, 20)}.")
    return alike[0]


def _guess(table: Table, role: str, taken: list[str]) -> str:
    for usual in _USUAL[role]:
        # A remark in brackets does not count, and a repeated name has its number in brackets.
        found = [name for name in table.columns if plain(name.partition("(")[0]) == usual and name not in taken]
        # `a` is also an option's letter and a lattice parameter.
        if found and (usual != "a" or "b" not in map(plain, table.columns)):
            return found[0] if len(found) == 1 else ""
    return ""


def _guess_choices(table: Table, roles: dict[str, str]) -> list[str]:
    taken = list(roles.values())
    if together := _guess(table, "choices", taken):
        return [together]
    free = {plain(name): name for name in table.columns if name not in taken}
    named = {found[1].zfill(2): name for key, name in free.items() if (found := _ONE_OPTION.fullmatch(key))}
    if len(named) > 1:
        return [named[key] for key in sorted(named)][:26]
    letters = [letter for letter in "abcdefghij" if letter in free]
    answered_by_letter = any(plain(row.text(roles["answer"])) in letters for row in table.rows)
    return [free[letter] for letter in letters] if letters[:2] == ["a", "b"] and answered_by_letter else []
