id: convex_hull
task_type: materials_design_and_discovery
capabilities: [scientific_reasoning, data_handling]
domain: alloy
difficulty: medium
intent: Build a ternary convex hull from total energies and judge which intermetallics are worth trying to make.
human_prompt_seed: |
  We are looking for new Ni-Al-Ti intermetallics. `inputs/calculations.csv` lists synthetic total energies in the style
  of a DFT screening: one row a calculation, with the atoms in its cell, the energy of the whole cell and its status.
  All rows share one set of settings. Use only calculations that can be trusted, and apply no energy corrections.

  Build the 0 K convex hull, with the ground state of each element as its reference. Write `result.json` with:

  - `stable_compounds`: how many binary and ternary compounds lie on the hull (do not count the elements).
  - `nialti_formation_eV_per_atom`: the formation energy of the equiatomic compound NiAlTi, in eV/atom.
  - `nialti_above_hull_meV_per_atom`: its energy above the hull, in meV/atom.
  - `nialti_largest_product_fraction`: the fraction of all atoms (0 to 1) that is in the most abundant phase, once an
    alloy of that composition has reached equilibrium.
  - `nearest_metastable_ternary`: the `id` of the ternary compound that is closest to the hull without being on it.
tags: [phase_stability, intermetallics]
data_files:
  - key: calculations
    path: calculations.csv
    description: Synthetic total energies of Ni-Al-Ti cells.
reference_answers:
  - key: stable_count
    value:
      filename: result.json
      checks:
        - {key: stable_compounds, expected: 14, tolerance: 0}
  - key: formation_energy
    value:
      filename: result.json
      checks:
        - {key: nialti_formation_eV_per_atom, expected: -0.4934, tolerance: 0.003}
  - key: above_hull
    value:
      filename: result.json
      checks:
        - {key: nialti_above_hull_meV_per_atom, expected: 69.5, tolerance: 2}
  - key: decomposition
    value:
      filename: result.json
      checks:
        - {key: nialti_largest_product_fraction, expected: 0.667, tolerance: 0.01}
  - key: candidate
    value:
      filename: result.json
      checks:
        - {key: nearest_metastable_ternary, allowed_values: [calc-08]}
scoring_checklist:
  - id: stable_count
    criterion: The number of compounds on the hull is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: scientific_reasoning
  - id: formation_energy
    criterion: The formation energy of NiAlTi is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: data_handling
  - id: above_hull
    criterion: The energy of NiAlTi above the hull is right.
    verify: answer_json_numeric
    weight: 0.3
    capability: scientific_reasoning
  - id: decomposition
    criterion: The atom fraction of the main equilibrium phase is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: scientific_reasoning
  - id: candidate
    criterion: The metastable ternary nearest to the hull is identified.
    verify: answer_json_numeric
    weight: 0.3
    capability: scientific_reasoning
