import pytest


@pytest.mark.parametrize(
    ("value", "right", "wrong"),
    [
        (11, "There are **11**.", "There are 711, or 11.5, or -11, in C11."),
        ("29", "$29.00", "$129"),
        (1e-10, "1×10⁻¹⁰", "0"),
        ("not", "It was NOT found", "See the note"),
        ("metallic", "It is _metallic_.", "It is non-metallic."),
        ("Fe2O3", "产物是Fe₂O₃。", "Fe2O30"),
        (["fcc", "face-centred cubic"], "Face-centred   cubic", "bcc"),
        ("Fe2O3", r"$\mathrm{Fe}_2\mathrm{O}_{3}$", "Fe<sub>2</sub>O<sub>30</sub>"),
        ("direct gap", "a **direct** gap", "an in**direct** gap"),
        (True, "True", "untrue"),
    ],
)
def test_exact_match(grade, value, right, wrong):
    assert grade("exact_match", value, right).passed is True
    assert grade("exact_match", value, wrong).passed is False


@pytest.mark.parametrize(
    ("value", "beside", "right", "wrong"),
    [
        (1.0, {"tolerance": 0.1}, "1.1", "1.1001"),
        (4, {"tolerance": 0}, "No. 4", "P4 or 4.01"),
        (0, {"tolerance": 0}, "0.0", "NaN"),
        (0.0418, {"tolerance": 0.001}, "R1 = 4.18%", "R1 = 4.18"),
        ({"target": -2, "tolerance": 0.5}, {}, "−2.5 eV", "2 eV"),
        ({"min": -1, "max": 0}, {}, "0", "0.001"),
        (5, {"tolerance": 0}, "1 2 3 4 5 6 7 8 9 10, but I say 5", "1 2 3 4 5 6 7 8 9 10"),
    ],
)
def test_numerical_range(grade, value, beside, right, wrong):
    assert grade("numerical_range", value, right, **beside).passed is True
    assert grade("numerical_range", value, wrong, **beside).passed is False


@pytest.mark.parametrize(
    ("value", "right", "wrong"),
    [
        (["194", "P6", "mmc"], "P6₃/mmc (No. 194)", "P63/mmc, 1940"),
        ([1200, "001"], "1,200 atoms of Si(001)", "1,200 atoms, 1 slab"),
        ("band  gap", "Band\ngap", "bandgap"),
        ([["absent", "not found"], {"any_of": ["id", "key"]}], "Key not found", "Key found"),
        ({"tokens": ["FeO"], "whole_words": True}, "FeO, Fe2O3", "FeO2"),
        ({"tokens": ["Co"], "case_sensitive": True}, "Co", "CO"),
    ],
)
def test_contains_all(grade, value, right, wrong):
    assert grade("contains_all", value, right).passed is True
    assert grade("contains_all", value, wrong).passed is False


def test_only_the_owner_learns_what_was_expected(grade):
    number = grade("numerical_range", 1.12, "It is 3.5", tolerance=0.02)
    assert (number.reason, number.expected) == ("none of the numbers that the answer states fits: 3.5", "1.12 ± 0.02")
    words = grade("contains_all", ["spinel", "cubic"], "cubic")
    assert (words.reason, words.expected) == ("the answer has 1 of the 2 required terms", "'spinel'")


@pytest.mark.parametrize(
    ("answer", "passed"),
    [
        ("1120 meV", True),
        ("The gap of Si at 300 K is **1.12** eV in the bulk.", True),
        (r"$E_g = 1.12\,\mathrm{eV}$", True),
        ("带隙为1.12eV。", True),
        ("1.12 ± 0.3 eV", True),
        ("1.12 eV (1.79e-19 J)", True),
        ("1.14 eV", True),
        ("1.12 electron volts", True),
        ("It has a 1.12-eV gap", True),
        ("带隙为1.12电子伏特", True),
        ("PBE gives 0.6 eV.\n\n**Final answer:**\n1.12 eV", True),
        (r"PBE gives 0.6 eV, so \boxed{1.12\ \text{eV}}", True),
        ("Answer: 1.12 eV\nPBE would give 0.6 eV.", True),
        ("PBE gives 0.6 eV.\n## Final answer\nThe gap at 300 K is:\n\n**1.12 eV**", True),
        ("Final answer: 1.12 eV. Other values that I met:\n0.6 eV", True),
        ("Final answer: 1.12 eV\nThe final answer was checked on 3 meshes.", True),
        ("PBE gives 0.6 eV. The final answer for silicon is 1.12 eV", True),
        ("Final answer: 1.12 eV\nOn reflection the final answer should be 2 eV", False),
        ("Final answer: 1.12 eV\nFinal answer: 1.12 nm", False),
        ("Final answer: 1.12 eV\nThe final answer is not sensitive to the mesh.", True),
        ("PBE gives 0.6 eV.\n## Final answer\nIt is silicon.\nIts gap is 1.12 eV.", True),
        ("Answer: I could not find a measurement, but computed 1.12 eV.", True),
        ("The gap is 1.12 eV.\n**Final answer:**", True),
        ("Final answer: 1.12 eV\nFinal answer: unknown", False),
        ("Final answer: 1.12 eV\n**Final answer:** metallic", False),
        ("I got 1.12 eV, but the final answer is unknown.", False),
        ("Final answer: I cannot tell.\nOne unconverged run gave 1.12 eV.", False),
        (r"1.12 eV at first. \boxed{\text{undetermined}}", False),
        ("1.12 eV <answer>metallic</answer>", False),
        ("up to 1.12 eV", False),
        ("Final answer: Eg>1.12 eV", False),
        ("Final answer: E<1.12 eV", False),
        ("Final answer: <b>1.12 eV</b>", True),
        ("Final answer: Unknown sample has a gap of 1.12 eV", True),
        ("Final answer: unknown, though one run gave 1.12 eV", False),
        ("Final answer: 1.12 eV\n\nThat is my final answer\nThanks", True),
        ("1.12 nm", False),
        ("1.12", False),
        ("1.12 MeV", False),
        ("1.12 eV/atom", False),
        ("1.12 eV per cell", False),
        ("1.141 eV", False),
        ("-1.12 eV", False),
        ("1.12 eV or 2 eV", False),
        ("0.5-1.12 eV", False),
        ("between 0.5 and 1.12 eV", False),
        ("less than 1.12 eV", False),
        ("It could be 1.12 eV. Final answer: 2 eV", False),
        ("NaN eV", False),
        ("", False),
    ],
)
def test_quantity_takes_one_final_value(grade, answer, passed):
    assert grade("quantity", 1.12, answer, unit="eV", tolerance=0.02).passed is passed


@pytest.mark.parametrize(
    ("value", "right", "wrong"),
    [
        ("4.05 Å", "0.405 nm", "4.05 nm"),
        ("4.05 angstrom", "a = 4.05 A", "4.05 K"),
        ("4.05 Å", r"4.05\,\text{\AA}", "4.05 Å²"),
        ("66.4 Å^3", "0.0664 nm³", "66.4 Å"),
        ("298.15 K", "25 °C", "25 K"),
        ("298.15 K", "25 degrees Celsius", "25 degrees"),
        ("2.5e-7 cm2/s", "2.5×10⁻¹¹ m² s⁻¹", "2.5e-7 m^2/s"),
        ("2.5e-7 cm2/s", "(2.5 ± 0.1)×10⁻⁷ cm²/s", "2.5 cm²/s"),
        ("2.5e-7 cm2/s", r"\left( 2.5 \pm 0.1 \right) \times 10^{-7} cm^2/s", "(2.5 +/- 0.1)×10⁻⁶ cm²/s"),
        ("4.05 Å", "(4.05 +/- 0.01) Å", "(4.5 ± 4.05) Å"),
        ("1 eV/atom", "96.485 kJ/mol", "1 eV/f.u."),
        ("148 W/(m K)", "1.48 W/(cm·K)", "148 W/m"),
        ("170 mAh/g", "170 mA h g⁻¹", "170 mAh"),
        ("13.6057 eV", "0.5 Ha", "0.5 Ry"),
        ("2.2 µB", r"2.2 $\mu_B$", "2.2 T"),
        ("109.47 degree", "109.47°", "109.47"),
        (0.25, "25 %", "0.25 eV"),
    ],
)
def test_quantity_converts_units(grade, value, right, wrong):
    reference = {"value": value, "relative_tolerance": 1e-4}
    assert grade("quantity", reference, right).passed is True
    assert grade("quantity", reference, wrong).passed is False


@pytest.mark.parametrize(
    ("value", "right", "wrong"),
    [
        ("Paris", "Paris (the capital of France)", "Paris (Lyon)"),
        ("Paris", "Paris, the capital of France", "Paris, Lyon"),
        ("Paris", "Paris (in France)", "Paris (and Lyon)"),
        (["Paris", "Paris, France"], "Paris, France", "Paris, Texas"),
        ("iron", "Iron (Fe)", "Iron (Co)"),
        ("Si", "Si (silicon)", "Si (germanium)"),
        ("anode", "The anode (see above)", "The anode, the cathode"),
        ("fcc", "fcc (face-centred cubic)", "fcc (body-centred cubic)"),
        ("face-centred cubic", "Face-centred cubic (FCC)", "Face-centred cubic (BCC)"),
        ("Fm-3m", "Fm-3m (225)", "Fm-3m (Fd-3m)"),
        ("run-4", "run-4", "run-4 (5)"),
        ({"choice": "B"}, "B (Paris)", "B (and C too)"),
        ("fcc", "fcc (a = 4.05 Å)", "fcc (in fact bcc)"),
        ("fcc", "fcc, which is the densest packing", "fcc, which is bcc"),
        ({"choice": "B"}, "B (stable at 300 K)", "B (and C too)"),
        ({"choice": "B"}, "B (Si-O bond)", "B (or A)"),
        ({"number": 300}, "T = 300", "T>300"),
        ({"number": 11}, "11 X-ray peaks", "11x"),
        ({"number": 11}, "11 xenon atoms", "$11 x$"),
    ],
)
def test_final_answer_takes_a_gloss_but_no_second_answer(grade, value, right, wrong):
    assert grade("final_answer", value, right).passed is True
    assert grade("final_answer", value, wrong).passed is False


def test_quantity_shows_its_conversion(grade):
    verdict = grade("quantity", 1.12, "1500 meV", unit="eV", tolerance=0.02)
    assert (verdict.reason, verdict.expected) == ("the answer gives 1500 meV, which is 1.5 eV", "1.12 ± 0.02 eV")


def test_an_unknown_reference_unit_is_not_the_agents_fault(grade):
    assert grade("quantity", 1, "1 blorp", unit="blorp", tolerance=0).passed is None


@pytest.mark.parametrize(("text", "value"), [("4mM", 4), ("3.2emu", 3.2), (r"$1.2\mathrm{e}{-3}$", 0.0012)])
def test_laboratory_units_and_an_upright_exponent_are_read(grade, text, value):
    assert grade("exact_match", value, text).passed is True
    assert grade("exact_match", -3, text).passed is False
