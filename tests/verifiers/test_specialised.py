"""The five verifiers made for one kind of question each. checkCIF is a mock on loopback."""

import dataclasses
import subprocess
import sys
import threading
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_core.question import Criterion, Reference
from bench_server.bank import load_bank
from bench_server.blobs import Blobs
from bench_server.grading.verifiers.registry import UnusableReference, build_verifier
from tests.support.banks import question, write_question
from tests.support.structures import cartesian_cif, fcc, shifted


def build(verify, value):
    return build_verifier(Criterion(id="c", criterion="", verify=verify), Reference(key="c", value=value))


OTHERS = """
disorder_DAP-4.cif: C48H144Cl24N24O96
disorder_PAP-H4.cif: H288 C80 N48 Cl48 O192 In all, two replicas.
disorder_PAP-M5.cif: (C₅H₁₄N₂)[Ag(ClO₄)₃]
disorder_TILPEN.cif: $\\mathrm{Fe}_2\\mathrm{H}_{40}\\mathrm{C}_{24}\\mathrm{N}_{16}\\mathrm{O}_2$.
"""


@pytest.mark.parametrize(
    "layout",
    [
        "disorder_DAN-2.cif -> ordered_disorder_DAN-2.cif\n- input: K1H13.98C6N5O9\n- chemical_formula: {}.",
        "## DAN-2\nordered_disorder_DAN-2.cif\nThe input was KH13.98C6N5O9, and the replica is `{}`",
        "I did DAN-2, DAP-4 and the rest.\n| disorder_DAN-2.cif | CIF in P21, split NO3 | {} | true |",
        '{{"file": "disorder_DAN-2.cif", "chemical_formula": "{}"}}',
    ],
)
def test_the_formula_of_dan2_must_be_whole(grade, layout):
    for formula, passed in [("K1H14C6N5O9", True), ("C6 H14 K N5 O9", True), ("K1 H13.98 C6 N5 O9", False)]:
        assert grade("sc005_disorder_formulas", {}, layout.format(formula) + OTHERS).passed is passed


def test_dan2_does_not_borrow_the_next_formula(grade):
    verdict = grade("sc005_disorder_formulas", {}, "disorder_DAN-2.cif: failed" + OTHERS)
    assert (verdict.passed, verdict.reason) == (False, "it gives no formula for DAN-2")


@pytest.mark.parametrize("slip", [("H144", "H143"), ("O96", "O960"), ("O192", "O192.5"), ("C48H", "NaC48H")])
def test_each_reference_formula_must_be_stated(grade, slip):
    verdict = grade("sc005_disorder_formulas", {}, "DAN-2: KH14C6N5O9" + OTHERS.replace(*slip))
    assert (verdict.passed, verdict.reason) == (False, "the answer gives 3 of the 4 reference formulas")


@given(st.lists(st.sampled_from([*"CHNOK()[]019. `\n", "Cl", "Xx", "DAN-2 ", "chemical_formula"])).map("".join))
def test_formula_like_noise_fails(grade, noise):
    assert grade("sc005_disorder_formulas", {}, noise).passed is False


# Three atoms in 216 Å³ are 4.16 Å apart on average, so each may be 2.08 Å out of place.
TRIO = [("Na", 0, 0, 0), ("Cl", 3, 0, 0), ("K", 3, 3, 3)]
TARGET = cartesian_cif(TRIO, (6, 6, 6))


@pytest.mark.parametrize(
    ("action", "atoms", "lengths", "passed"),
    [
        ("move_atom_action", shifted(TRIO[::-1], 1, 2, 3), (6, 6, 6), True),
        ("move_atom_action", [*TRIO[:2], ("K", 3, 3, 3.5)], (6, 6, 6), True),
        ("move_atom_action", [("Na", 0, 0, 0), ("Cl", 0.5, 0, 0), ("K", 0, 0.5, 0)], (6, 6, 6), False),
        ("move_atom_action", TRIO, (6, 6, 12), False),
        ("change_atom_action", [*TRIO[:2], ("Rb", 3, 3, 3)], (6, 6, 6), False),
        ("super_cell_action", TRIO + shifted(TRIO, 6), (12, 6, 6), False),
        ("move_all_action", shifted(TRIO[::-1], -2.05), (6, 6, 6), True),
        ("move_all_action", shifted(TRIO, -2.1), (6, 6, 6), False),
        ("move_all_action", TRIO, (6, 6, 6.1), False),
    ],
)
def test_an_edited_structure_is_compared_with_its_target(grade, action, atoms, lengths, passed):
    files = {"out.cif": cartesian_cif(atoms, lengths)}
    assert grade("atomworld_active_task", {"target_cif": TARGET, "action_name": action}, files=files).passed is passed


def test_a_large_structure_is_compared_with_its_target(grade):
    def passes(atoms, length=14.4):
        files = {"out.cif": cartesian_cif(atoms, (length,) * 3)}
        return grade("atomworld_active_task", {"target_cif": cartesian_cif(target, (14.4,) * 3)}, files=files).passed

    # A vacancy beside a gold atom, in 256 sites.
    host = fcc(4)
    target = [("Au", 0, 0, 0), *host[2:]]
    assert passes(shifted([(kind, y, z, x) for kind, x, y, z in target[::-1]], 1, 2, 3)) is True
    assert passes([(kind, *(1.1 * x for x in at)) for kind, *at in target], 15.84) is True
    assert passes([("Au", 0, 0, 0), *host[1:150], *host[151:]]) is False


def test_a_target_file_is_frozen_and_stays_private(tmp_path, submit):
    checks = {"edit": ("atomworld_active_task", {"value": {"target_path": "key/target.cif"}})}
    write_question(tmp_path / "bank", question("has", checks), private={"key/target.cif": TARGET})
    write_question(tmp_path / "bank", question("lacks", checks))
    blobs = Blobs(tmp_path / "blobs")
    bank = load_bank(tmp_path / "bank", blobs)
    assert [problem.summary for problem in bank.problems] == ["lacks is left out: its file key/target.cif is missing"]
    assert bank.questions["has"].data == {}
    private = {path: blobs.path(blob) for path, blob in bank.questions["has"].private.items()}
    submission = dataclasses.replace(submit(files={"out.cif": TARGET}), question_files=private)
    assert build("atomworld_active_task", {"target_path": "key/target.cif"}).check(submission).passed is True


def test_a_broken_target_is_the_fault_of_the_question(submit):
    broken, sound = (build("atomworld_active_task", {"target_cif": text}) for text in ("data_x", TARGET))
    assert broken.check(submit(files={"out.cif": TARGET})).passed is None
    assert (len(broken.slow_problems()), sound.slow_problems()) == (1, [])
    assert sound.check(submit(files={"out.cif": "data_x"})).passed is False
    assert sound.check(submit()).passed is False


# Around the origin, so that every molecule crosses the cell's boundary. C–H is 1.09 Å.
METHANE = [("C", 0, 0, 0), *(("H", 0.63 * x, 0.63 * y, 0.63 * x * y) for x in (1, -1) for y in (1, -1))]
SALT = [*METHANE, ("Cl", 3, 3, 3)]


def stack(unit, layers):
    return [atom for layer in range(layers) for atom in shifted(unit, dz=6 * layer)]


def slab_verdict(grade, slab, **files):
    files |= {"a.cif": cartesian_cif(slab, (6, 6, 50)), "b.cif": cartesian_cif(stack(SALT, 2), (6, 6, 12))}
    reference = {"unit_cell_atoms": 12, "slab_atoms": 36, "layers": 3}
    return grade("molcrys_slab_molecular_integrity", reference, files=files)


def test_a_slab_of_whole_molecules_passes(grade):
    verdict = slab_verdict(grade, stack(SALT, 6), **{"notes.cif": "scratch"})
    assert (verdict.passed, verdict.reason) == (True, "a.cif: it holds 12 whole molecules, and b.cif holds 4")


def test_a_slab_cut_through_a_molecule_fails_even_beside_single_ions(grade):
    cut = [(kind, x, y, z % 36) for kind, x, y, z in stack(SALT, 6)]
    verdict = slab_verdict(grade, cut)
    assert (verdict.passed, verdict.reason) == (
        False,
        "a.cif: it holds pieces that are no molecule of b.cif: CH2, H",
    )


def test_a_slab_needs_its_layers_its_size_and_its_bulk(grade):
    assert slab_verdict(grade, stack(METHANE, 7)).reason == "a.cif: it holds 7 whole molecules, and b.cif holds 4"
    assert slab_verdict(grade, stack(METHANE, 7)).passed is False
    assert slab_verdict(grade, stack(SALT, 4)).passed is False
    lone = {"a.cif": cartesian_cif(SALT, (6, 6, 6))}
    reference = {"unit_cell_atoms": 6, "slab_atoms": 6, "layers": 1}
    assert grade("molcrys_slab_molecular_integrity", reference, files=lone).passed is False


def environment(grade, atoms, formula, count=2):
    files = {"a.cif": cartesian_cif(atoms, (6, 6, 12))}
    return grade("molcrys_local_env", {"expected_formula": formula, "z_value": count}, files=files)


@given(st.tuples(*[st.floats(-12, 12)] * 3))
def test_molecules_do_not_depend_on_the_origin(grade, shift):
    assert environment(grade, shifted(stack(METHANE, 2), *shift), "CH4").passed is True


# Three bonds at right angles sum to 270°, and four within 30° of one axis to under 250°.
CORNER = [("C", 0, 0, 0), ("H", 1.09, 0, 0), ("H", 0, 1.09, 0), ("H", 0, 0, 1.09)]
FLAT = [("C", 0, 0, 0), ("H", 1.09, 0, 0), ("H", -0.545, 0.944, 0), ("H", -0.545, -0.944, 0)]
CONE = [("C", 0, 0, 0), *(("H", x, y, 1) for x in (0.3, -0.3) for y in (0.3, -0.3))]


@pytest.mark.parametrize(
    ("atoms", "formula", "passed", "reason"),
    [
        (stack(FLAT, 2), "CH3", True, "2 × CH3"),
        (METHANE, "CH4", False, "1 × CH4"),
        (stack(METHANE, 2)[:-1], "CH4", False, "1 × CH4, 1 × CH3"),
        (stack(METHANE, 2), "C2H8", False, "2 × CH4"),
        (stack(CORNER, 2), "CH3", False, "3 bonds of atom 1 (C) sum to only 270°"),
        (stack(CONE, 2), "CH4", False, "4 bonds of atom 1 (C)"),
        (stack([("O", 0, 0, 0), ("H", 0.96, 0, 0)], 2), "OH", False, "one hydrogen and nothing else"),
    ],
)
def test_local_environments(grade, atoms, formula, passed, reason):
    verdict = environment(grade, atoms, formula)
    assert verdict.passed is passed
    assert reason in verdict.reason


def report(a_alerts):
    counts = zip((a_alerts, 3, 10, 7), "ABCG", strict=True)
    return "<pre>" + "\n".join(f"{n:4} <font color=red><b>ALERT level {level}</b></font> = some" for n, level in counts)


class CheckCif(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        form = message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body)
        fields = {part.get_param("name", header="Content-Disposition"): part.get_payload() for part in form.walk()}
        self.server.received.append(fields["filecif"])
        status, page = self.server.reply
        if status:
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(page.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def checkcif(monkeypatch, submit):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def ask(page, status=200, text=TARGET, enabled=True, **reference):
        server.reply = status, page
        url = f"http://127.0.0.1:{server.server_port}/" if enabled else None
        submission = dataclasses.replace(submit(files={"a.cif": text} if text else {}), checkcif_url=url)
        return build("checkcif_no_a_alerts", reference).check(submission)

    with HTTPServer(("127.0.0.1", 0), CheckCif) as server:
        ask.received = server.received = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield ask
        server.shutdown()


def test_checkcif_counts_level_a_alerts(checkcif):
    assert checkcif(report(0)).passed is True
    assert checkcif.received == [TARGET]
    verdict = checkcif(report(10))
    assert (verdict.passed, verdict.reason) == (False, "a.cif: checkCIF reports 10 level A alerts")
    assert checkcif(report(2), max_a_alerts=2).passed is True
    assert checkcif(report(0) + report(2) + report(1), max_a_alerts=2).passed is False


def test_nothing_is_sent_until_the_operator_allows_it(checkcif):
    verdict = checkcif(report(0), enabled=False)
    assert (verdict.passed, checkcif.received) == (None, [])
    assert "--enable-checkcif" in verdict.reason


@pytest.mark.parametrize(("page", "status"), [(report(0), 503), (report(0), 307), ("Back soon", 200), ("", None)])
def test_an_outage_or_a_strange_page_is_ungraded(checkcif, page, status):
    assert checkcif(page, status).passed is None
    assert len(checkcif.received) == 1


@pytest.mark.parametrize("text", [None, " ", "my notes"])
def test_what_is_no_cif_fails_without_being_sent(checkcif, text):
    assert (checkcif(report(0), text=text).passed, checkcif.received) == (False, [])


@pytest.mark.parametrize(
    ("verify", "value", "cause"),
    [
        ("atomworld_active_task", {}, "target_cif or target_path"),
        ("atomworld_active_task", {"target_path": "../target.cif"}, "relative path"),
        ("molcrys_local_env", {}, "expected_formula"),
        ("molcrys_slab_molecular_integrity", {"layers": 0}, "layers"),
        ("checkcif_no_a_alerts", {"max_a_alerts": -1}, "max_a_alerts"),
    ],
)
def test_an_unusable_reference_is_refused(verify, value, cause):
    with pytest.raises(UnusableReference, match=cause):
        build(verify, value)


def test_building_imports_no_heavy_library():
    program = """
import sys
from assay_core.question import Criterion, Reference
from bench_server.grading.verifiers.registry import VERIFIERS, build_verifier
value = {"target_cif": "data_x", "expected_formula": "CH4"}
names = [name for name in VERIFIERS if name.startswith(("sc005", "atomworld", "molcrys", "checkcif"))]
for name in names:
    build_verifier(Criterion(id="c", criterion="", verify=name), Reference(key="c", value=value)).question_files()
print(len(names), sorted({"numpy", "scipy", "pymatgen", "httpx2"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=Path(__file__).parents[2]) == b"5 []\n"


def test_an_input_sent_back_beside_the_work_is_passed_over(submit):
    def passes(filename, files):
        submission = dataclasses.replace(submit(files=files), copied_inputs=frozenset({"cell_in.cif"}))
        return build("atomworld_active_task", {"filename": filename, "target_cif": TARGET}).check(submission).passed

    before = {"cell_in.cif": cartesian_cif(TRIO[:2], (6, 6, 6))}
    assert passes("*.cif", before | {"out/cell_out.cif": TARGET}) is True
    assert passes("*.cif", before) is False
    assert passes("cell_*.cif", before | {"cell_out.cif": TARGET}) is False
