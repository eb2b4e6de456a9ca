id: vasp_input_set
task_type: simulation
capabilities: [structure_manipulation, tool_utilization, scientific_reasoning]
domain: battery
difficulty: medium
intent: Write the VASP inputs for a DFT+U relaxation of a partly charged olivine cathode.
human_prompt_seed: |
  `inputs/cathode.xyz` is a synthetic cell of the half-charged olivine cathode Li0.5Fe0.5Co0.5PO4. `inputs/potentials.csv`
  gives the potential to use for each element, its ENMAX and the effective Hubbard U; take its values as given.

  Write `POSCAR`, `INCAR` and `KPOINTS` for a relaxation by the protocol below. Do not write a POTCAR.

  POSCAR
  - Keep the cell, the order of its axes and the positions. Give a line of element symbols, with one block of atoms for
    each element, in order of increasing atomic number.

  INCAR (write each of these settings out, even where it is the default)
  - Relax ions, cell shape and volume by conjugate gradients, for at most 100 ionic steps, until all forces are below
    0.02 eV/Å. Converge each electronic loop to 1e-6 eV for the whole cell.
  - The cutoff is 1.3 times the largest ENMAX among the potentials of this calculation, rounded up to a multiple of 10 eV.
  - Use Gaussian smearing of 0.05 eV.
  - Use collinear spin polarisation with a ferromagnetic, spin-up start. Each transition-metal ion starts at its
    high-spin number of unpaired electrons, in the integer oxidation state that you expect of it at this state of charge.
    Every other atom starts at 0.
  - Use Dudarev's DFT+U on the d shell of each element with a non-zero U, with the tabulated value as U and with J = 0.
    Switch it off for the other species, with l = -1 and U = 0. Set LMAXMIX to the lowest value that suits it.

  KPOINTS
  - Request a regular Gamma-centred mesh with no shift, by its three numbers of divisions. Along each reciprocal lattice
    vector, use the fewest that make the spacing at most 0.25 Å⁻¹, where reciprocal vectors include the factor 2π.
tags: [vasp, dft-u, cathode]
data_files:
  - key: structure
    path: cathode.xyz
    description: A synthetic cell of Li0.5Fe0.5Co0.5PO4, in extended XYZ format.
  - key: potentials
    path: potentials.csv
    description: The potential, its ENMAX and the effective Hubbard U for each element.
reference_answers:
  - key: species
    value:
      filename: POSCAR
      flags: m
      pattern: ^\s*Li(_sv)?\s+O\s+P\s+Fe(_pv)?\s+Co\b.*\n\s*2\s+16\s+4\s+2\s+2\b
  - key: geometry
    value: {filename: POSCAR, element_a: Fe, element_b: O, cutoff_A: 2.5, expected: 2.0895, tolerance: 0.003}
  - key: axis_a
    value: {filename: POSCAR, param: a, expected: 10.012, tolerance: 0.005}
  - key: axis_b
    value: {filename: POSCAR, param: b, expected: 5.868, tolerance: 0.005}
  - key: settings
    value:
      filename: INCAR
      checks:
        - {key: ENCUT, expected: 650, tolerance: 0}
        - {key: IBRION, expected: 2, tolerance: 0}
        - {key: ISIF, expected: 3, tolerance: 0}
        - {key: NSW, expected: 100, tolerance: 0}
        - {key: EDIFF, expected: 1.0e-06, tolerance: 0}
        - {key: EDIFFG, expected: -0.02, tolerance: 0}
        - {key: ISMEAR, expected: 0, tolerance: 0}
        - {key: SIGMA, expected: 0.05, tolerance: 0}
  - key: hubbard
    value:
      filename: INCAR
      checks:
        - {key: LDAU, allowed_values: ['true']}
        - {key: LDAUTYPE, expected: 2, tolerance: 0}
        - {key: LMAXMIX, expected: 4, tolerance: 0}
        - {key: LDAUL, component: 1, expected: -1, tolerance: 0, component_count_allowed: 5}
        - {key: LDAUL, component: 2, expected: -1, tolerance: 0}
        - {key: LDAUL, component: 3, expected: -1, tolerance: 0}
        - {key: LDAUL, component: 4, expected: 2, tolerance: 0}
        - {key: LDAUL, component: 5, expected: 2, tolerance: 0}
        - {key: LDAUU, component: 1, expected: 0, tolerance: 0.001, component_count_allowed: 5}
        - {key: LDAUU, component: 2, expected: 0, tolerance: 0.001}
        - {key: LDAUU, component: 3, expected: 0, tolerance: 0.001}
        - {key: LDAUU, component: 4, expected: 5.3, tolerance: 0.001}
        - {key: LDAUU, component: 5, expected: 3.32, tolerance: 0.001}
        - {key: LDAUJ, all_components: true, component_count_allowed: 5, expected: 0, tolerance: 0}
  - key: moments
    value:
      filename: INCAR
      checks:
        - {key: ISPIN, expected: 2, tolerance: 0}
        - {key: MAGMOM, component: 1, expected: 0, tolerance: 0.01, component_count_allowed: 26}
        - {key: MAGMOM, component: 2, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 3, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 4, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 5, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 6, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 7, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 8, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 9, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 10, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 11, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 12, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 13, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 14, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 15, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 16, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 17, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 18, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 19, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 20, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 21, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 22, expected: 0, tolerance: 0.01}
        - {key: MAGMOM, component: 23, expected: 5, tolerance: 0.01}
        - {key: MAGMOM, component: 24, expected: 5, tolerance: 0.01}
        - {key: MAGMOM, component: 25, expected: 3, tolerance: 0.01}
        - {key: MAGMOM, component: 26, expected: 3, tolerance: 0.01}
  - key: mesh
    value:
      filename: KPOINTS
      pattern: \A.*\n\s*0\b.*\n\s*[Gg].*\n\s*3\s+5\s+6\b.*(\s*\Z|\n\s*(-?0(\.0*)?[ \t]+){2}-?0(\.0*)?(?![\d.]))
scoring_checklist:
  - id: species
    criterion: POSCAR lists every atom, in blocks of the requested order.
    verify: text_file_regex
    weight: 0.2
    capability: structure_manipulation
  - id: geometry
    criterion: POSCAR keeps the geometry around iron.
    verify: struct_file_bond_length
    weight: 0.15
    capability: structure_manipulation
  - id: axis_a
    criterion: POSCAR keeps the first axis of the cell.
    verify: struct_file_cell_param
    weight: 0.1
    capability: structure_manipulation
  - id: axis_b
    criterion: POSCAR keeps the second axis of the cell.
    verify: struct_file_cell_param
    weight: 0.1
    capability: structure_manipulation
  - id: settings
    criterion: INCAR sets the cutoff, relaxation, convergence and smearing of the protocol.
    verify: text_file_numeric_range
    weight: 0.25
    capability: tool_utilization
  - id: hubbard
    criterion: INCAR applies the Hubbard correction to the right species.
    verify: text_file_numeric_range
    weight: 0.25
    capability: tool_utilization
  - id: moments
    criterion: INCAR starts each atom at the moment of its oxidation state.
    verify: text_file_numeric_range
    weight: 0.25
    capability: scientific_reasoning
  - id: mesh
    criterion: KPOINTS gives the unshifted Gamma-centred mesh of the protocol.
    verify: text_file_regex
    weight: 0.2
    capability: tool_utilization
