id: elastic_moduli
task_type: simulation
capabilities: [data_handling, scientific_reasoning]
domain: alloy
difficulty: medium
intent: Get the elastic constants and polycrystalline moduli of a hexagonal alloy from computed stresses.
human_prompt_seed: |
  `inputs/stress_strain.csv` lists the strains applied to a cell of a hexagonal Ti-Al alloy and the stress that VASP
  printed for each. The data are synthetic; the header describes the columns.

  Find the five independent elastic constants, in Voigt notation, from the linear response of stress to strain. Then
  find the moduli of an untextured polycrystal: the Voigt-Reuss-Hill bulk and shear moduli, and the Young's modulus and
  Poisson's ratio that follow from those two.

  Write `result.json` with these numbers, to at least three significant figures:

  - `c11_GPa`, `c12_GPa`, `c13_GPa`, `c33_GPa`, `c44_GPa`
  - `bulk_GPa`, `shear_GPa`, `young_GPa`
  - `poisson`
tags: [elasticity, vasp, titanium]
data_files:
  - key: stresses
    path: stress_strain.csv
    description: Synthetic VASP stresses of a hexagonal Ti-Al alloy under small strains.
reference_answers:
  - key: normal_constants
    value:
      filename: result.json
      checks:
        - {key: c11_GPa, expected: 174.1, tolerance: 2.5}
        - {key: c12_GPa, expected: 83.9, tolerance: 1.5}
        - {key: c13_GPa, expected: 69.1, tolerance: 1.5}
        - {key: c33_GPa, expected: 196.0, tolerance: 2.5}
  - key: shear_constant
    value:
      filename: result.json
      checks:
        - {key: c44_GPa, expected: 58.1, tolerance: 0.8}
  - key: bulk_modulus
    value:
      filename: result.json
      checks:
        - {key: bulk_GPa, expected: 109.8, tolerance: 1.5}
  - key: shear_modulus
    value:
      filename: result.json
      checks:
        - {key: shear_GPa, expected: 53.2, tolerance: 0.6}
  - key: engineering_moduli
    value:
      filename: result.json
      checks:
        - {key: young_GPa, expected: 137.5, tolerance: 1.6}
        - {key: poisson, expected: 0.2914, tolerance: 0.004}
scoring_checklist:
  - id: normal_constants
    criterion: The four constants that couple normal stress and strain are right.
    verify: answer_json_numeric
    weight: 0.3
    capability: data_handling
  - id: shear_constant
    criterion: The shear constant C44 is right.
    verify: answer_json_numeric
    weight: 0.25
    capability: data_handling
  - id: bulk_modulus
    criterion: The Hill bulk modulus is right.
    verify: answer_json_numeric
    weight: 0.15
    capability: scientific_reasoning
  - id: shear_modulus
    criterion: The Hill shear modulus is right.
    verify: answer_json_numeric
    weight: 0.15
    capability: scientific_reasoning
  - id: engineering_moduli
    criterion: Young's modulus and Poisson's ratio are right.
    verify: answer_json_numeric
    weight: 0.15
    capability: scientific_reasoning
