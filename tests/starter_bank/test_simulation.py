"""Derives the expected values of the simulation questions without their solutions, and springs their traps."""

import json

import ase.io
import numpy as np
import pytest
from ase import units
from ase.eos import EquationOfState
from ase.geometry import find_mic
from pymatgen.core import Structure
from pymatgen.core.surface import SlabGenerator
from pymatgen.io.vasp.inputs import Incar, Kpoints
from scipy.sparse import coo_array, csgraph
from scipy.stats import linregress

from bench_server.grading.verifiers.base import Submission
from bench_server.grading.worker import check
from tests.support.starter import FOLDER, question, table


@pytest.fixture
def failures(tmp_path):
    """The criteria that `tmp_path` fails, once any keyword arguments are saved there as `result.json`."""

    def grade(question_id, **result):
        (tmp_path / "result.json").write_text(json.dumps(result))
        # Structures are cached by path, so each version of a file needs a path of its own.
        store = tmp_path / f"store{len(list(tmp_path.iterdir()))}"
        store.mkdir()
        files = {path.name: path.rename(store / path.name) for path in list(tmp_path.iterdir()) if path.is_file()}
        asked = question(question_id)
        found = {
            one.id: check(one, asked.reference_for(one), Submission(files=files)) for one in asked.scoring_checklist
        }
        assert None not in [verdict.passed for verdict in found.values()]
        return {name for name, verdict in found.items() if not verdict.passed}

    return grade


def birch_murnaghan(runs):
    volumes = [float(run["volume_bohr3"]) * units.Bohr**3 / 16 for run in runs]
    energies = np.array([float(run["total_energy_Ry"]) * units.Ry / 16 for run in runs])
    fit = EquationOfState(volumes, energies - energies.min(), eos="birchmurnaghan")
    fit.fit()
    _, bulk, derivative, volume = fit.eos_parameters
    return {
        "v0_A3_per_atom": volume,
        "a0_A": np.cbrt(2 * volume),
        "b0_GPa": bulk / units.GPa,
        "b0_prime": derivative,
    }


def test_eos_fit_needs_converged_runs_of_one_cutoff(failures):
    runs = table("eos_fit", "energy_volume.csv")
    converged = [run for run in runs if int(run["scf_iterations"]) < 100]
    one_cutoff = [run for run in runs if run["ecutwfc_Ry"] == "70"]

    assert not failures("eos_fit", **birch_murnaghan([run for run in converged if run in one_cutoff]))
    for careless in (runs, converged, one_cutoff):
        assert "bulk_modulus" in failures("eos_fit", **birch_murnaghan(careless))


def lithium_transport(frames, *, unwrap=True, follow_framework=True, steps_per_frame=None):
    incar = Incar.from_file(FOLDER / "li_diffusivity" / "INCAR")
    interval = incar["POTIM"] * (steps_per_frame or incar["NBLOCK"]) / 1000
    steps = np.diff([frame.positions for frame in frames], axis=0)
    if unwrap:
        steps = find_mic(steps.reshape(-1, 3), frames[0].cell)[0].reshape(steps.shape)
    is_li = frames[0].symbols == "Li"
    if follow_framework:
        steps -= np.average(steps[:, ~is_li], axis=1, weights=frames[0].get_masses()[~is_li])[:, None]
    msd = {}
    for lag in range(1, len(steps)):
        moves = np.lib.stride_tricks.sliding_window_view(steps[:, is_li], lag, axis=0).sum(axis=-1)
        msd[round(lag * interval, 6)] = 3 * np.mean(moves**2)
    window = [time for time in msd if 4 <= time <= 16]
    diffusivity = linregress(window, [msd[time] for time in window]).slope / 6 * 1e-20 / 1e-12
    density = is_li.sum() / (frames[0].get_volume() * 1e-30)
    siemens_per_m = density * units._e * diffusivity / (units.kB * incar["TEBEG"])
    return {
        "msd_8ps_A2": msd[8],
        "diffusivity_cm2_per_s": diffusivity * 1e4,
        "conductivity_mS_per_cm": siemens_per_m * 10,
    }


def test_li_diffusivity_needs_unwrapping_the_framework_and_the_frame_interval(failures):
    frames = ase.io.read(FOLDER / "li_diffusivity" / "XDATCAR", ":")

    assert not failures("li_diffusivity", **lithium_transport(frames))
    for careless in ({"unwrap": False}, {"follow_framework": False}, {"steps_per_frame": 500}):
        found = failures("li_diffusivity", **lithium_transport(frames, **careless))
        assert found == {"msd", "diffusivity", "conductivity"}


def test_vacancy_supercell_needs_the_conventional_cell_and_the_sign_of_the_charge(failures, tmp_path):
    def grade(cell, vacant="As", added_electrons=-1):
        supercell = cell * 2
        supercell.remove_sites([supercell.indices_from_symbol(vacant)[5]])
        supercell.sort().to(tmp_path / "vacancy.vasp", fmt="poscar")
        electrons = 13 * supercell.composition["Ga"] + 5 * supercell.composition["As"] + added_electrons
        return failures("vacancy_supercell", vacancies_per_cm3=1 / (supercell.volume * 1e-24), nelect=electrons)

    primitive = Structure.from_file(FOLDER / "vacancy_supercell" / "GaAs.vasp")
    cubic = primitive.to_conventional()

    assert not grade(cubic)
    assert grade(primitive) >= {"composition", "edge", "bonds", "concentration", "electrons"}
    assert grade(cubic, vacant="Ga") == {"composition", "electrons"}
    assert grade(cubic, added_electrons=1) == {"electrons"}


def test_oxide_slab_needs_the_bridging_oxygen_termination_and_the_stated_vacuum(failures, tmp_path):
    def grade(slab, vacuum=15):
        slab = slab.get_orthogonal_c_slab()
        short, long = np.argsort(slab.lattice.abc[:2])
        atoms = ase.Atoms(
            [site.specie.symbol for site in slab],
            scaled_positions=slab.frac_coords[:, [short, long, 2]],
            cell=np.take(slab.lattice.abc, [short, long, 2]),
            pbc=True,
        ).repeat((3, 1, 1))
        atoms.center(vacuum=vacuum / 2, axis=2)
        atoms.write(tmp_path / "slab.vasp", sort=True)
        return failures("oxide_slab")

    bulk = Structure.from_file(FOLDER / "oxide_slab" / "RuO2.vasp")
    slabs = SlabGenerator(bulk, (1, 1, 0), 4, 8, in_unit_planes=True, center_slab=True).get_slabs()
    (symmetric,) = (slab for slab in slabs if slab.is_symmetric())
    (polar,) = (slab for slab in slabs if not slab.is_symmetric())

    assert not grade(symmetric)
    assert "termination" in grade(polar)
    assert grade(symmetric, vacuum=30) == {"vacuum"}


def test_vasp_input_set_needs_the_species_order_the_oxidation_states_and_two_pi(failures, tmp_path):
    cathode = ase.io.read(FOLDER / "vasp_input_set" / "cathode.xyz")
    potentials = {row["element"]: row for row in table("vasp_input_set", "potentials.csv")}

    def grade(order="Z", oxidation=(3, 2), cutoff_from=None, factor=2 * np.pi, shift=(0, 0, 0)):
        structure = Structure.from_ase_atoms(cathode).sort(key=lambda site: getattr(site.specie, order))
        structure.to(tmp_path / "POSCAR")
        species = list(dict.fromkeys(site.specie.symbol for site in structure))
        structure.add_oxidation_state_by_element({"Li": 1, "O": -2, "P": 5, "Fe": oxidation[0], "Co": oxidation[1]})
        assert structure.charge == 0
        enmax = max(float(potentials[element]["enmax_eV"]) for element in cutoff_from or species)
        hubbard = [float(potentials[element]["u_eff_eV"]) for element in species]
        incar = Incar.from_str("IBRION=2; ISIF=3; NSW=100; EDIFF=1E-6; EDIFFG=-2E-2; ISMEAR=0; SIGMA=0.05; ISPIN=2")
        incar.update(
            ENCUT=next(cutoff for cutoff in range(0, 2000, 10) if cutoff >= 1.3 * enmax),
            MAGMOM=[ion.get_crystal_field_spin() if ion.is_transition_metal else 0 for ion in structure.species],
            LDAU=True,
            LDAUTYPE=2,
            LDAUL=[2 if u else -1 for u in hubbard],
            LDAUU=hubbard,
            LDAUJ=[0] * len(species),
            LMAXMIX=4,
        )
        incar.write_file(tmp_path / "INCAR")
        mesh = [next(n for n in range(1, 20) if factor / (edge * n) <= 0.25) for edge in structure.lattice.abc]
        Kpoints.gamma_automatic(mesh, shift).write_file(tmp_path / "KPOINTS")
        return failures("vasp_input_set")

    assert not grade()
    assert grade(order="X") == {"species", "hubbard", "moments"}
    assert grade(oxidation=(2, 3)) == {"moments"}
    assert grade(cutoff_from=["O"]) == grade(cutoff_from=potentials) == {"settings"}
    assert grade(factor=1) == grade(shift=(0, 0, 0.5)) == {"mesh"}


def elastic_moduli(*, shear_factor=2, columns=("XX", "YY", "ZZ", "YZ", "ZX", "XY"), one_sided=False):
    rows = table("elastic_moduli", "stress_strain.csv")
    stiffness = np.zeros((6, 6))
    for index, name in enumerate(["e_xx", "e_yy", "e_zz", "e_yz", "e_xz", "e_xy"]):
        stress = {float(row[name]): np.array([-float(row[column]) / 10 for column in columns]) for row in rows}
        slope = stress[0.008] / 0.008 if one_sided else (stress[0.008] - stress[-0.008]) / 0.016
        stiffness[:, index] = slope / (shear_factor if index > 2 else 1)

    def sums(matrix):
        return np.trace(matrix[:3, :3]), (matrix[:3, :3].sum() - np.trace(matrix[:3, :3])) / 2, np.trace(matrix[3:, 3:])

    (a, b, c), (sa, sb, sc) = sums(stiffness), sums(np.linalg.inv(stiffness))
    bulk = ((a + 2 * b) / 9 + 1 / (sa + 2 * sb)) / 2
    shear = ((a - b + 3 * c) / 15 + 15 / (4 * sa - 4 * sb + 3 * sc)) / 2
    young = 1 / (1 / (3 * shear) + 1 / (9 * bulk))
    constants = {f"c{i}{j}_GPa": stiffness[i - 1, j - 1] for i, j in [(1, 1), (1, 2), (1, 3), (3, 3), (4, 4)]}
    return constants | {"bulk_GPa": bulk, "shear_GPa": shear, "young_GPa": young, "poisson": young / (2 * shear) - 1}


def test_elastic_moduli_needs_engineering_shear_the_column_order_and_the_residual_stress(failures):
    def grade(**method):
        return failures("elastic_moduli", **elastic_moduli(**method))

    assert not grade()
    assert grade(shear_factor=1) == {"shear_constant", "shear_modulus", "engineering_moduli"}
    assert "shear_constant" in grade(columns=("XX", "YY", "ZZ", "XY", "YZ", "ZX"))
    assert "normal_constants" in grade(one_sided=True)


def chain_dimensions(*, whole=True, ends_by_id=False, count_beads=False):
    path = FOLDER / "chain_dimensions" / "melt.data"
    melt = ase.io.read(path, format="lammps-data", atom_style="molecular", units="real")
    pairs = np.loadtxt(path.read_text().partition("Bonds")[2].splitlines(), dtype=int)[:, 2:] - 1
    vectors, lengths = find_mic(melt.positions[pairs[:, 1]] - melt.positions[pairs[:, 0]], melt.cell)
    graph = coo_array((lengths, pairs.T), shape=(len(melt), len(melt))).tocsr()
    count, labels = csgraph.connected_components(graph, directed=False)
    squares, gyration = [], []
    for label in range(count):
        beads = np.flatnonzero(labels == label)
        chain, own = melt[beads], labels[pairs[:, 0]] == label
        if whole:
            # The positions whose differences are the bond vectors.
            incidence = (pairs[own, 1:] == beads).astype(float) - (pairs[own, :1] == beads)
            chain.positions = np.linalg.lstsq(incidence, vectors[own])[0]
        ends = (0, -1) if ends_by_id else np.flatnonzero(chain.arrays["type"] == 2)
        squares.append(chain.get_distance(*ends, mic=not whole) ** 2)
        chain.pbc = False
        gyration.append(chain.get_moments_of_inertia().sum() / (2 * chain.get_masses().sum()))
    links = len(melt if count_beads else pairs) / count
    return {
        "rms_end_to_end_nm": np.sqrt(np.mean(squares)) / 10,
        "rms_gyration_radius_nm": np.sqrt(np.mean(gyration)) / 10,
        "characteristic_ratio": np.mean(squares) / (links * lengths.mean() ** 2),
    }


def test_chain_dimensions_needs_whole_chains_and_their_true_ends(failures):
    def grade(**method):
        return failures("chain_dimensions", **chain_dimensions(**method))

    assert not grade()
    assert grade(whole=False) == {"end_to_end", "gyration", "characteristic_ratio"}
    assert grade(ends_by_id=True) == {"end_to_end", "characteristic_ratio"}
    assert grade(count_beads=True) == {"characteristic_ratio"}
