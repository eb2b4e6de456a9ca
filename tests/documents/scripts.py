"""A scripted writer of questions and criteria, a scripted judge, and a server that calls them."""

import json
from contextlib import contextmanager

from fpdf import FPDF

from tests.jury.scripts import ruling
from tests.support.browser import HOSTILE
from tests.support.processes import Api, Assay

GAP, WHY = "The band gap of silicon is 1.12 eV.", "Doping adds carriers, so the resistivity falls."
NOTES = f"# Notes\n\n{GAP}\n{WHY}\nGermanium melts at 1211 K.\n"
WRITTEN = [
    {"question": f"What is the band gap of silicon? {HOSTILE}", "answer": "1.12 eV", "quote": GAP, "id": "../../x"},
    {"question": "Why does doping help?", "answer": "It adds carriers to the crystal", "quote": WHY},
    {"question": "Where does germanium melt?", "answer": "938 K", "quote": "Germanium melts at 1211 K."},
    {"question": "What is the gap of diamond?", "answer": "5.5 eV", "quote": "The band gap of diamond is 5.5 eV."},
]


def pdf(*pages, password=None):
    document = FPDF()
    document.set_font("helvetica")
    if password is not None:
        document.set_encryption(owner_password="owner", user_password=password)
    for text in pages:
        document.add_page()
        document.multi_cell(60, text=text) if text else document.rect(10, 10, 50, 50, "F")
    return bytes(document.output())


def author(request):
    """Its first criterion passes anything. It mends that unless the guidance is "stubborn"."""
    if request.body["model"] == "judge":
        seen = json.dumps(request.messages)
        if "UNJUDGEABLE" in seen:
            return "No idea."
        wrong = "NONSENSE" in seen or request.prompt.count("Why does doping help?") > 1
        return ruling(request, "fail" if wrong and "STRICT" in seen else "pass")
    asked = json.loads(request.prompt)
    if "text" in asked:
        if asked["guidance"] == "babble":
            return "<script>Sure!"
        return json.dumps({"questions": [] if asked["already_written"] else WRITTEN})
    if "guidance" not in asked:
        return json.dumps({"answers": [{"reworded": "More carriers", "wrong": "NONSENSE"}] * len(asked["questions"])})
    if asked["guidance"] == "unjudgeable":
        return json.dumps({"criteria": ["UNJUDGEABLE"]})
    mended = asked.get("mistakes") and asked["guidance"] != "stubborn"
    return json.dumps({"criteria": ["STRICT: it agrees with the reference." if mended else "It is polite."]})


@contextmanager
def serving(folder, model, *flags):
    """Every call of 15 tokens costs $0.015."""
    assay, names = Assay(folder / "home"), ("writer", "judge", "agent")
    settings = {
        "models": {name: {"model": f"openai/{name}", "base_url": model.url()} for name in (*names, "unpriced")},
        "prices": {f"openai/{name}": {"input": 1000, "output": 1000} for name in names},
        "judges": ["judge"],
        "workers": 1,
    }
    assay.home.mkdir()
    (assay.home / "config.yaml").write_text(json.dumps(settings))
    with assay.serve(*flags) as plane:
        plane.model = model
        yield plane


def stranger(plane):
    credentials = {"name": "stranger", "password": "correct horse"}
    plane.api.ok("POST", "/api/users", json=credentials)
    (client := Api(plane.url)).post("/login", data=credentials)
    return client
