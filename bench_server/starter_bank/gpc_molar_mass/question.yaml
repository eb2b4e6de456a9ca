id: gpc_molar_mass
task_type: material_characterization
capabilities: [data_handling, scientific_reasoning]
domain: polymer
difficulty: easy
intent: Turn a size-exclusion chromatogram into molar-mass averages by universal calibration.
human_prompt_seed: |
  `inputs/chromatogram.csv` is a synthetic gel permeation chromatogram of a PMMA sample. `inputs/standards.csv` holds
  the synthetic calibration of the same columns with polystyrene. Find the molar-mass averages of the PMMA itself.

  The logarithm of a standard's molar mass is linear in its elution volume. Use universal calibration with
  [η] = K M^a, for M in g/mol, and these constants:
  - polystyrene: K = 1.14e-4 dL/g, a = 0.716
  - PMMA: K = 0.944e-4 dL/g, a = 0.719

  Above its baseline, which drifts linearly, the signal is proportional to mass concentration. Include all of the
  polymer's peak, and neglect band broadening.

  Write `result.json` with these keys, each good to 4 %:
  - `mn_kg_mol`: the number-average molar mass in kg/mol
  - `mw_kg_mol`: the weight-average molar mass in kg/mol
  - `dispersity`: Mw/Mn
tags: [gpc, molar_mass, calibration]
data_files:
  - key: chromatogram
    path: chromatogram.csv
    description: Synthetic refractive-index signal against time.
  - key: standards
    path: standards.csv
    description: Synthetic elution volumes of polystyrene standards.
reference_answers:
  - key: mn
    value:
      filename: result.json
      checks:
        - {key: mn_kg_mol, expected: 40.9, tolerance: 1.7}
  - key: mw
    value:
      filename: result.json
      checks:
        - {key: mw_kg_mol, expected: 65.5, tolerance: 2.7}
  - key: dispersity
    value:
      filename: result.json
      checks:
        - {key: dispersity, expected: 1.6, tolerance: 0.065}
scoring_checklist:
  - id: mn
    criterion: The number-average molar mass is that of the PMMA.
    verify: answer_json_numeric
    weight: 0.4
    capability: data_handling
  - id: mw
    criterion: The weight-average molar mass is that of the PMMA.
    verify: answer_json_numeric
    weight: 0.4
    capability: data_handling
  - id: dispersity
    criterion: The dispersity is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: scientific_reasoning
