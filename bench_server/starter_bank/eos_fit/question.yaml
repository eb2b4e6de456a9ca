id: eos_fit
task_type: simulation
capabilities: [data_handling, scientific_reasoning]
domain: alloy
difficulty: medium
intent: Fit an equation of state to the total energies of an intermetallic.
human_prompt_seed: |
  `inputs/energy_volume.csv` collects plane-wave DFT runs on a 2x2x2 supercell of B2 NiAl (the CsCl structure) at
  several volumes. The data are synthetic. The table was gathered from a run directory and has not been screened.

  Fit the third-order Birch-Murnaghan equation of state, by unweighted least squares in energy, to the runs that
  belong in such a fit. Write `result.json` with these numbers:

  - `v0_A3_per_atom`: the equilibrium volume per atom, in Å³
  - `a0_A`: the equilibrium lattice parameter of the cubic B2 unit cell, in Å
  - `b0_GPa`: the bulk modulus, in GPa
  - `b0_prime`: its pressure derivative

  Give at least four significant figures.
tags: [equation-of-state, dft, intermetallic]
data_files:
  - key: energies
    path: energy_volume.csv
    description: Synthetic total energies of B2 NiAl against volume, with the settings of each run.
reference_answers:
  - key: equilibrium
    value:
      filename: result.json
      checks:
        - {key: v0_A3_per_atom, expected: 12.119, tolerance: 0.012}
        - {key: a0_A, expected: 2.894, tolerance: 0.001}
  - key: bulk_modulus
    value:
      filename: result.json
      checks:
        - {key: b0_GPa, expected: 158.6, tolerance: 1.0}
  - key: pressure_derivative
    value:
      filename: result.json
      checks:
        - {key: b0_prime, expected: 4.35, tolerance: 0.1}
scoring_checklist:
  - id: equilibrium
    criterion: The equilibrium volume per atom and the lattice parameter are right.
    verify: answer_json_numeric
    weight: 0.35
    capability: data_handling
  - id: bulk_modulus
    criterion: The bulk modulus is right.
    verify: answer_json_numeric
    weight: 0.4
    capability: scientific_reasoning
  - id: pressure_derivative
    criterion: The pressure derivative of the bulk modulus is right.
    verify: answer_json_numeric
    weight: 0.25
    capability: scientific_reasoning
