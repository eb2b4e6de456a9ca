id: convergence_audit
task_type: search_and_interpretation
capabilities: [scientific_reasoning, data_handling]
domain: agnostic
difficulty: medium
intent: Audit a set of DFT convergence runs, and pick the cheapest cut-off and k-mesh that they support.
human_prompt_seed: |
  `inputs/runs.log` holds synthetic excerpts of VASP runs, in no particular order. They form two convergence series: one
  varies ENCUT at a fixed k-mesh, and the other varies the k-mesh at a fixed ENCUT. Audit them before we choose settings.

  A run is unusable if it did not end with an electronic step whose |dE| is below EDIFF, or if it differs from most of
  the runs in anything that changes the physical result, other than ENCUT and the k-mesh. Leave such runs out.

  In each series, the reference is the usable run with the highest setting. A setting is converged if its run, and every
  usable run above it in the series, lies within the tolerance of the reference. Use the energy extrapolated to zero
  smearing, and choose only among settings that were run.

  Write `result.json` with these keys:
  - `unusable_runs`: the numbers of the unusable runs, as a list of integers in ascending order
  - `encut_energy_eV`: the lowest ENCUT at which the energy is converged to 1 meV/atom
  - `encut_pressure_eV`: the lowest ENCUT at which the pressure is converged to 0.1 GPa
  - `kmesh`: the lowest integer n at which an n × n × n mesh converges the energy to 1 meV/atom
tags: [dft, vasp, convergence]
data_files:
  - key: runs
    path: runs.log
    description: Synthetic settings, last electronic steps and results of each run.
reference_answers:
  - key: unusable
    value:
      filename: result.json
      checks:
        - {key: unusable_runs, allowed_values: ['[8, 10, 20, 22]']}
  - key: encut_energy
    value:
      filename: result.json
      checks:
        - {key: encut_energy_eV, expected: 450, tolerance: 0}
  - key: encut_pressure
    value:
      filename: result.json
      checks:
        - {key: encut_pressure_eV, expected: 550, tolerance: 0}
  - key: kmesh
    value:
      filename: result.json
      checks:
        - {key: kmesh, expected: 14, tolerance: 0}
scoring_checklist:
  - id: unusable
    criterion: Exactly the unusable runs are listed.
    verify: answer_json_numeric
    weight: 0.3
    capability: scientific_reasoning
  - id: encut_energy
    criterion: The cut-off for energies is the lowest converged one.
    verify: answer_json_numeric
    weight: 0.25
    capability: data_handling
  - id: encut_pressure
    criterion: The cut-off for pressures is the lowest converged one.
    verify: answer_json_numeric
    weight: 0.2
    capability: data_handling
  - id: kmesh
    criterion: The k-mesh is the coarsest converged one.
    verify: answer_json_numeric
    weight: 0.25
    capability: data_handling
