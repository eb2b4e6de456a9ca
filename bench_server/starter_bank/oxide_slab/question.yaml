id: oxide_slab
task_type: simulation
capabilities: [structure_manipulation]
domain: catalysis
difficulty: medium
intent: Cut a non-polar slab of a rutile electrocatalyst from its bulk cell.
human_prompt_seed: |
  `inputs/RuO2.vasp` is a relaxed cell of rutile RuO2 in POSCAR format. Its parameters are synthetic; keep them.

  Build an unrelaxed (110) slab for a study of oxygen evolution:

  - It is stoichiometric, and four Ru-containing atomic planes thick.
  - Its two faces are equivalent, and have the termination that breaks the fewest Ru-O bonds. Cut it from the bulk
    crystal without moving atoms from one site to another.
  - The surface cell is 3x1: lattice vector a is three bulk repeats along [001], and b is one repeat along [1 -1 0].
  - Lattice vector c is normal to the surface and lies along Cartesian z.
  - The vacuum is 15.00 Å, measured along z from the highest nucleus of the slab to the lowest nucleus of its periodic
    image.

  Save it as `slab.vasp`, in POSCAR format with a line of element symbols.
tags: [surface, slab, ruo2]
data_files:
  - key: bulk
    path: RuO2.vasp
    description: A synthetic relaxed cell of rutile RuO2, in POSCAR format.
reference_answers:
  - key: stoichiometry
    value: {filename: slab.vasp, formula: RuO2}
  - key: termination
    value: {filename: slab.vasp, element_a: Ru, element_b: O, cutoff_A: 2.3, expected_count: 138}
  - key: planes
    value: {filename: slab.vasp, axis: z, layer_tol_A: 0.25, expected: 12}
  - key: edge_a
    value: {filename: slab.vasp, param: a, expected: 9.369, tolerance: 0.01}
  - key: edge_b
    value: {filename: slab.vasp, param: b, expected: 6.395, tolerance: 0.01}
  - key: vacuum
    value: {filename: slab.vasp, param: c, expected: 27.079, tolerance: 0.05}
scoring_checklist:
  - id: stoichiometry
    criterion: The slab is stoichiometric.
    verify: struct_file_formula
    weight: 0.2
    capability: structure_manipulation
  - id: termination
    criterion: The slab has the Ru-O bonds of the requested size and termination.
    verify: struct_file_bond_count
    weight: 0.4
    capability: structure_manipulation
  - id: planes
    criterion: The slab has the right number of atomic planes along z.
    verify: struct_file_layer_count
    weight: 0.15
    capability: structure_manipulation
  - id: edge_a
    criterion: Lattice vector a has the requested length.
    verify: struct_file_cell_param
    weight: 0.1
    capability: structure_manipulation
  - id: edge_b
    criterion: Lattice vector b has the requested length.
    verify: struct_file_cell_param
    weight: 0.1
    capability: structure_manipulation
  - id: vacuum
    criterion: The height of the cell leaves the requested vacuum.
    verify: struct_file_cell_param
    weight: 0.25
    capability: structure_manipulation
