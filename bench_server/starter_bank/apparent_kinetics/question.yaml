id: apparent_kinetics
task_type: end_to_end_research
capabilities: [scientific_reasoning, data_handling, workflow_orchestration]
domain: catalysis
difficulty: hard
intent: Go from raw fixed-bed data on methane oxidation to an intrinsic rate law, a turnover frequency and a reactor size.
human_prompt_seed: |
  We measured methane oxidation (CH4 + 2 O2 -> CO2 + 2 H2O) on three fresh beds of one Pd/Al2O3 catalyst, diluted with
  inert SiC. The data are synthetic: `inputs/beds.csv` describes the beds, `inputs/runs.csv` lists the measurements, and
  `inputs/catalyst.txt` has the characterisation and the rig's conventions.

  Find the intrinsic rate law of the fresh catalyst (zero time on stream), in the form

      rate per gram of catalyst = A exp(-Ea / RT) * p_CH4^m * p_H2O^n

  with local partial pressures. The rate is zero order in O2 and CO2. Every bed is isothermal and in plug flow at
  101.325 kPa, with no pressure drop. Any change in activity depends only on a bed's time on stream, not on the conditions
  it has seen. Nobody has yet checked the data for drift, for transport limitations, or for whether the beds were
  differential reactors.

  Write `result.json` with numbers under these keys:
  - `activation_energy_kJ_mol`: Ea.
  - `order_CH4` and `order_H2O`: m and n.
  - `activity_after_40_h`: the activity after 40 h on stream, as a fraction of the fresh activity.
  - `turnover_frequency_per_s`: CH4 molecules converted per surface Pd atom per second, on the fresh catalyst at 330 °C,
    with p_CH4 = 1.00 kPa and p_H2O = 2.00 kPa.
  - `catalyst_mass_g`: the grams of fresh catalyst (without SiC, and free of transport limitations) that convert 80% of
    the methane in 500 sccm of feed with 1.00 mol% CH4 and 1.00 mol% H2O, in the same kind of reactor at 350 °C.
tags: [methane_oxidation, rate_law, plug_flow, turnover_frequency]
data_files:
  - key: beds
    path: beds.csv
    description: Synthetic particle sizes, masses and dilutions of the beds.
  - key: runs
    path: runs.csv
    description: Synthetic conditions and outlet analyses.
  - key: catalyst
    path: catalyst.txt
    description: Synthetic characterisation of the catalyst, and the rig's conventions.
reference_answers:
  - key: activation_energy
    value:
      filename: result.json
      checks:
        - {key: activation_energy_kJ_mol, expected: 141.22, tolerance: 3}
  - key: orders
    value:
      filename: result.json
      checks:
        - {key: order_CH4, expected: 0.88282, tolerance: 0.03}
        - {key: order_H2O, expected: -0.75966, tolerance: 0.03}
  - key: deactivation
    value:
      filename: result.json
      checks:
        - {key: activity_after_40_h, expected: 0.74359, tolerance: 0.03}
  - key: turnover_frequency
    value:
      filename: result.json
      checks:
        - {key: turnover_frequency_per_s, expected: 0.020924, tolerance: 0.00084}
  - key: reactor
    value:
      filename: result.json
      checks:
        - {key: catalyst_mass_g, expected: 3.5653, tolerance: 0.18}
scoring_checklist:
  - id: activation_energy
    criterion: The activation energy is the intrinsic one.
    verify: answer_json_numeric
    weight: 0.2
    capability: scientific_reasoning
  - id: orders
    criterion: Both reaction orders refer to local partial pressures.
    verify: answer_json_numeric
    weight: 0.25
    capability: scientific_reasoning
  - id: deactivation
    criterion: The loss of activity with time on stream is right.
    verify: answer_json_numeric
    weight: 0.1
    capability: data_handling
  - id: turnover_frequency
    criterion: The turnover frequency is per surface atom of the fresh catalyst.
    verify: answer_json_numeric
    weight: 0.2
    capability: data_handling
  - id: reactor
    criterion: The catalyst mass follows from the rate law along the whole bed.
    verify: answer_json_numeric
    weight: 0.25
    capability: workflow_orchestration
