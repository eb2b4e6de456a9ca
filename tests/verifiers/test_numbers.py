from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench_server.grading.verifiers.bounds import within
from bench_server.grading.verifiers.numbers import read_numbers, stated_numbers

WRITINGS = {
    "**1.12** eV, _2.5_, `3`, (4), [5]; 6.": [1.12, 2.5, 3, 4, 5, 6],
    "$29.00, US$30, -$31, €32": [29, 30, -31, 32],
    "1,234,567.5 and 1\u202f234 and 1{,}235 and 1\\,236": [1234567.5, 1234, 1235, 1236],
    "1, 234 and 1,23 and 0,125 and 1.5,200,300": [1, 234, 1, 23, 0, 125, 1.5, 200, 300],
    "−1.5, –2.5, -**3.5**, E = - 4.5, E=-5.5, E − 6": [-1.5, -2.5, -3.5, -4.5, -5.5, -6],
    "- 1.5\n- 2.5\ngap – 3.5, gap—4.5": [1.5, 2.5, 3.5, 4.5],
    "1.2×10⁻³; 1.2 x 10^-3; 1.2*10**-3; 1.2E−3; 1.2D-03; 1.2·10<sup>-3</sup>": [0.0012] * 6,
    r"$1.2 \times 10^{-3}\,\mathrm{cm^2\,s^{-1}}$": [0.0012],
    r"$1.2\times10^{-3}$ or 1.2 $\times$ 10$^{-3}$ or \(1.2 \cdot 10^{-3}\)": [0.0012] * 3,
    r"\boxed{-1.5}, \approx2.5, \text{gap}=3.5\text{eV}, \frac{1}{4}, 90^\circ": [-1.5, 2.5, 3.5, 0.25, 90],
    "10⁻³ and 10^5 and 1.e-3 and .5 and +7": [0.001, 1e5, 0.001, 0.5, 7],
    "带隙为1.12eV，能量为-3.5，共１３个原子。": [1.12, -3.5, 13],
    "1.1-1.3, 2–3, 4--5, 6eV-7eV, 8%-9%, -2 to -1, -4--3": [1.1, 1.3, 2, 3, 4, 5, 6, 7, 8, 9, -2, -1, -4, -3],
    "8.694(18), 1.2(3)e-3, (1.2 ± 0.1)×10³": [8.694, 0.0012, 1200, 100],
    r"-\mathbf{1.5}, -\,2.5, $- 3.5$, \boxed{- 4.5}, -\frac{1}{4}": [-1.5, -2.5, -3.5, -4.5, -0.25],
    "-*1.5*, ‒2.5, &minus;3.5, −\u20094.5, 5\\.5": [-1.5, -2.5, -3.5, -4.5, 5.5],
    "$a$- 1.5, $2 - 3$": [1.5, 2, 3],
    "1.2×10−3; 1.2 x 10-3; 1.2\u2009✕\u200910⁻³; 1.2 \\times {10}^{-3}": [0.0012] * 4,
    "[100,200,300] but (1,200)": [100, 200, 300, 1200],
    "300Kelvin 100rpm 5sec 2hrs 1.1ev": [300, 100, 5, 2, 1.1],
    "11.cif doi:10.1038/s41586": [],
    "1.12+/-0.02": [1.12, 0.02],
    "300K 5nm 79GPa 4.05Å 25°C 40A3 520cm-1 3x": [300, 5, 79, 4.05, 25, 40, 520, 3],
    "No.194 (#225) 1/2 13/13": [194, 225, 0.5, 13, 13],
    "Fe2O3 Li0.5CoO2 Ca(OH)2 H₂O mp-149 HSE06 run_2 v1.2.3 1.2.3 2026-06-01": [],
    r"Fe$_2$O$_{3}$ \mathrm{TiO}_2 TiO<sub>2</sub> cm^2 cm⁻¹ s^{-1} x_1": [],
    "3d5 2D 4H-SiC 1T-MoS2 2x2x1 1st 01_run 5f3a9c 711abc https://example.org/11": [],
    "NaN nan inf Infinity 1e999": [],
}


def values(numbers):
    return [number.value for number in numbers]


@pytest.mark.parametrize(("text", "expected"), WRITINGS.items())
def test_numbers_are_read_by_value(text, expected):
    assert values(read_numbers(text)) == expected


decimals = st.decimals(-(10**9), 10**9, places=3)
surroundings = st.sampled_from(
    ["{}", "**{}**", "It is {}.", "({})", "${}$", "`{}`", "结果为{}。", "x={},", "{}eV", "| {} |", r"\boxed{{{}}}"]
)


@given(decimals, st.sampled_from(["f", ",f", "e", "E"]), st.sampled_from("-−"), surroundings)
def test_a_number_survives_any_way_of_writing_it(number, style, minus, surrounding):
    assert values(stated_numbers(surrounding.format(format(number, style).replace("-", minus)))) == [float(number)]


@given(st.integers(1, 999), st.integers(-30, 30))
def test_powers_of_ten_agree(mantissa, power):
    raised = str(power).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    text = rf"{mantissa}×10{raised}; {mantissa} \times 10^{{{power}}}; {mantissa}e{power}"
    assert values(read_numbers(text)) == [float(Decimal(mantissa).scaleb(power))] * 3


@given(st.from_regex(r"[A-Za-z]([A-Za-z0-9]|_[0-9]){0,12}", fullmatch=True))
def test_an_identifier_holds_no_number(identifier):
    assert read_numbers(f"see {identifier} here") == []


@given(st.text("0123456789.,-−–+eEdx×^{}()\\$*_/⁄ ⁻³±%K\n", max_size=40))
def test_any_text_gives_only_finite_numbers(text):
    assert all(abs(value) < float("inf") for value in values(stated_numbers(text)))


@given(st.integers(2, 30), st.sampled_from([", ", " ", "\n", "\n- ", " or ", " eV, ", " | ", "、", ". ", "\n\n"]))
def test_ten_bare_numbers_are_guesses(count, separator):
    stated = stated_numbers("Perhaps " + separator.join(f"{index}.5" for index in range(count)))
    assert len(stated) == (count if count < 10 else 0)


@pytest.mark.parametrize("unit", ["g/cm3", "cm^2/s", "cm² s⁻¹", "eV/Å^{3}"])
def test_a_compound_unit_does_not_dress_up_guesses(unit):
    assert stated_numbers(", ".join(f"{index} {unit}" for index in range(10))) == []


@pytest.mark.parametrize("layout", ["It is 42. {}", "{} but really 42", "It is 42\n[{}]", "{}\n\n**42**"])
def test_a_value_stated_beside_a_list_counts(layout):
    assert values(stated_numbers(layout.format(", ".join(map(str, range(35, 50)))))) == [42]


def test_labelled_values_are_no_bare_list():
    assert len(stated_numbers(", ".join(f"site{index} = {index}" for index in range(12)))) == 12


def test_item_markers_are_no_statement():
    assert values(stated_numbers("3. Solve it\n4. Refine to 0.04\n")) == [0.04]
    assert values(stated_numbers("4. That is the group.")) == [4]


@pytest.mark.parametrize("piece", ["1", "1,", "1.", "a", "a1", " ", "\n", "^{", "-", "\\", "(", "_", "1 eV ", "$", "²"])
def test_a_long_run_of_anything_is_read_to_its_end(piece):
    # A quadratic scan of this length would not end within the suite's time limit.
    assert values(stated_numbers(piece * (200_000 // len(piece)) + " so x = 42"))[-1] == 42


@given(decimals, st.decimals(0, 1000, places=3), st.sampled_from([-1, 1]))
def test_tolerances_are_inclusive_and_no_wider(expected, tolerance, side):
    edge = expected + side * tolerance
    assert within(float(edge), float(expected), float(tolerance))
    assert not within(float(edge + side * Decimal("0.001")), float(expected), float(tolerance))
