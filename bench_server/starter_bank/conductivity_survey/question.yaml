id: conductivity_survey
task_type: search_and_interpretation
capabilities: [data_handling, scientific_grounding, scientific_reasoning]
domain: battery
difficulty: medium
intent: Screen a table of reported ionic conductivities, bring them to one unit and temperature, and summarise three electrolytes.
human_prompt_seed: |
  `inputs/reports.csv` is a literature survey of solid electrolytes, with each value copied as its report printed it.
  `inputs/notices.txt` holds the notices published about those reports since. Both are synthetic: no report is real.

  I want the room-temperature conductivity of three compositions, however a report writes the formula: Li6PS5Cl,
  Li3InCl6 and Li1.3Al0.3Ti1.7(PO4)3 (LATP). Use only original, unretracted measurements of the total ionic conductivity
  by impedance spectroscopy, as corrected by any notice. Reject nothing else as an outlier. Bring each value to 298.15 K
  with its own report's activation energy, which is defined by sigma*T = A exp(-Ea / kT).

  Write `result.json` with the keys `Li6PS5Cl`, `Li3InCl6` and `LATP`. Each holds an object with:
  - `count`: the number of measurements used.
  - `geometric_mean_mS_cm`: their geometric mean at 298.15 K, as a number in mS/cm with at least four significant figures.
  - `best_report`: the id, such as "R99", of the one among them with the highest conductivity at 298.15 K.
tags: [solid_electrolyte, ionic_conductivity, literature_survey]
data_files:
  - key: reports
    path: reports.csv
    description: Synthetic conductivity reports, in the units that each one used.
  - key: notices
    path: notices.txt
    description: Synthetic corrections and retractions.
reference_answers:
  - key: counts
    value:
      filename: result.json
      checks:
        - {key: Li6PS5Cl.count, expected: 9, tolerance: 0}
        - {key: Li3InCl6.count, expected: 8, tolerance: 0}
        - {key: LATP.count, expected: 9, tolerance: 0}
  - key: sulfide
    value:
      filename: result.json
      checks:
        - {key: Li6PS5Cl.geometric_mean_mS_cm, expected: 2.4962, tolerance: 0.025}
  - key: halide
    value:
      filename: result.json
      checks:
        - {key: Li3InCl6.geometric_mean_mS_cm, expected: 1.095, tolerance: 0.011}
  - key: phosphate
    value:
      filename: result.json
      checks:
        - {key: LATP.geometric_mean_mS_cm, expected: 0.27497, tolerance: 0.0027}
  - key: best_reports
    value:
      filename: result.json
      checks:
        - {key: Li6PS5Cl.best_report, allowed_values: [R35]}
        - {key: Li3InCl6.best_report, allowed_values: [R28]}
        - {key: LATP.best_report, allowed_values: [R36]}
scoring_checklist:
  - id: counts
    criterion: The counts cover exactly the eligible measurements.
    verify: answer_json_numeric
    weight: 0.2
    capability: scientific_grounding
  - id: sulfide
    criterion: The mean conductivity of Li6PS5Cl at room temperature is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: data_handling
  - id: halide
    criterion: The mean conductivity of Li3InCl6 at room temperature is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: data_handling
  - id: phosphate
    criterion: The mean conductivity of LATP at room temperature is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: data_handling
  - id: best_reports
    criterion: The best eligible report of each composition is named.
    verify: answer_json_numeric
    weight: 0.2
    capability: scientific_reasoning
