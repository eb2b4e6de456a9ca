id: vacancy_supercell
task_type: simulation
capabilities: [structure_manipulation, scientific_reasoning]
domain: semiconductor
difficulty: easy
intent: Build a supercell for a charged vacancy in a III-V semiconductor.
human_prompt_seed: |
  `inputs/GaAs.vasp` is a relaxed cell of zinc-blende GaAs in POSCAR format. Its lattice parameter is synthetic; keep it.

  Build a 2x2x2 supercell of the conventional cubic cell and make one arsenic vacancy in it. Leave every other atom on
  its ideal site. Save it as `vacancy.vasp`, in POSCAR format with a line of element symbols.

  Also write `result.json` with these numbers:

  - `vacancies_per_cm3`: the vacancy concentration that the periodic supercell stands for, in cm⁻³, to at least three
    significant figures
  - `nelect`: the number of valence electrons (VASP's NELECT) for the vacancy in charge state +1, with potentials that
    have 13 valence electrons for Ga and 5 for As
tags: [point-defect, supercell, gaas]
data_files:
  - key: bulk
    path: GaAs.vasp
    description: A synthetic relaxed cell of zinc-blende GaAs, in POSCAR format.
reference_answers:
  - key: composition
    value: {filename: vacancy.vasp, formula: Ga32As31}
  - key: edge
    value: {filename: vacancy.vasp, param: a, expected: 11.5, tolerance: 0.005}
  - key: symmetry
    value: {filename: vacancy.vasp, expected_number: 215, symprec: 0.01}
  - key: bonds
    value: {filename: vacancy.vasp, element_a: Ga, element_b: As, cutoff_A: 2.6, expected_count: 124}
  - key: concentration
    value:
      filename: result.json
      checks:
        - {key: vacancies_per_cm3, expected: 6.575e+20, tolerance: 3.0e+18}
  - key: electrons
    value:
      filename: result.json
      checks:
        - {key: nelect, expected: 570, tolerance: 0}
scoring_checklist:
  - id: composition
    criterion: The supercell has the right size and lacks one arsenic atom.
    verify: struct_file_formula
    weight: 0.3
    capability: structure_manipulation
  - id: edge
    criterion: The cell has the edge of the requested supercell.
    verify: struct_file_cell_param
    weight: 0.2
    capability: structure_manipulation
  - id: symmetry
    criterion: The structure has the symmetry of an unrelaxed vacancy in a cubic cell.
    verify: struct_file_space_group
    weight: 0.15
    capability: structure_manipulation
  - id: bonds
    criterion: The remaining atoms keep their Ga-As bonds.
    verify: struct_file_bond_count
    weight: 0.15
    capability: structure_manipulation
  - id: concentration
    criterion: The vacancy concentration is right.
    verify: answer_json_numeric
    weight: 0.15
    capability: scientific_reasoning
  - id: electrons
    criterion: The electron count of the charged cell is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: scientific_reasoning
