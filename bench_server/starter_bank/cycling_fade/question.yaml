id: cycling_fade
task_type: search_and_interpretation
capabilities: [data_handling, scientific_reasoning]
domain: battery
difficulty: easy
intent: Read capacity, retention and cycle life from a cycling log that also holds off-protocol cycles.
human_prompt_seed: |
  `inputs/cycles.csv` is the synthetic cycling log of a lithium-ion coin cell. Summarise how the cell aged.

  An ageing cycle is one run at 1C and 25 ± 2 °C whose discharge reached the lower cut-off, to within 0.02 V. Only
  ageing cycles count towards fade, and the initial capacity is the discharge capacity of the first of them. Use the
  log's cycle numbers and the measured capacities, without smoothing.

  Write `result.json` with these keys:
  - `first_cycle_efficiency_percent`: the coulombic efficiency of cycle 1, to one decimal or more
  - `initial_capacity_mAh_g`: the initial capacity in mAh per gram of cathode active material, to one decimal or more
  - `retention_percent`: the discharge capacity of the last ageing cycle up to cycle 300, as a percentage of the initial
    capacity, to one decimal or more
  - `end_of_life_cycle`: the number of the first ageing cycle that delivers less than 80 % of the initial capacity
tags: [cycling, capacity_fade, lithium_ion]
data_files:
  - key: cycles
    path: cycles.csv
    description: Synthetic log with one row a cycle, and the cathode's masses.
reference_answers:
  - key: efficiency
    value:
      filename: result.json
      checks:
        - {key: first_cycle_efficiency_percent, expected: 87.4, tolerance: 0.1}
  - key: initial_capacity
    value:
      filename: result.json
      checks:
        - {key: initial_capacity_mAh_g, expected: 178.03, tolerance: 0.3}
  - key: retention
    value:
      filename: result.json
      checks:
        - {key: retention_percent, expected: 88.18, tolerance: 0.1}
  - key: end_of_life
    value:
      filename: result.json
      checks:
        - {key: end_of_life_cycle, expected: 490, tolerance: 0}
scoring_checklist:
  - id: efficiency
    criterion: The first cycle's coulombic efficiency is right.
    verify: answer_json_numeric
    weight: 0.15
    capability: data_handling
  - id: initial_capacity
    criterion: The initial capacity is per gram of active material.
    verify: answer_json_numeric
    weight: 0.25
    capability: scientific_reasoning
  - id: retention
    criterion: The retention compares two ageing cycles.
    verify: answer_json_numeric
    weight: 0.25
    capability: data_handling
  - id: end_of_life
    criterion: The end of life ignores cycles that left the protocol.
    verify: answer_json_numeric
    weight: 0.35
    capability: data_handling
