id: voltage_profile
task_type: materials_design_and_discovery
capabilities: [scientific_reasoning, data_handling]
domain: battery
difficulty: medium
intent: Derive the equilibrium voltage profile of a magnesium cathode and the energy it delivers above a cut-off.
human_prompt_seed: |
  Assess Mg(x)Mn2O4, with x from 0 to 1, as a cathode against a magnesium metal anode. `inputs/energies.csv` lists
  synthetic total energies of whole cells: magnesium-vacancy orderings in the host, and the metal. All are converged and
  share one set of settings. Consider intercalation only, at 0 K and in equilibrium.

  The cell is discharged from x = 0 and stops when its voltage falls below 2.0 V. Give specific quantities per mass of
  MgMn2O4, the fully discharged cathode. Use F = 96485.33 C/mol and the molar masses Mg 24.305, Mn 54.938 and
  O 15.999 g/mol.

  Write `result.json` with:

  - `plateau_count`: the number of voltage plateaus from x = 0 to x = 1, regardless of the cut-off.
  - `highest_voltage_V` and `lowest_voltage_V`: the highest and lowest of those plateaus, in V vs Mg metal.
  - `usable_capacity_mAh_per_g`: the capacity delivered down to the cut-off, in mAh/g.
  - `usable_energy_Wh_per_kg`: the energy delivered down to the cut-off, in Wh/kg.
tags: [cathode, intercalation, magnesium]
data_files:
  - key: energies
    path: energies.csv
    description: Synthetic total energies of Mg(x)Mn2O4 orderings and magnesium metal.
reference_answers:
  - key: plateaus
    value:
      filename: result.json
      checks:
        - {key: plateau_count, expected: 4, tolerance: 0}
  - key: voltages
    value:
      filename: result.json
      checks:
        - {key: highest_voltage_V, expected: 3.119, tolerance: 0.01}
        - {key: lowest_voltage_V, expected: 1.72, tolerance: 0.01}
  - key: capacity
    value:
      filename: result.json
      checks:
        - {key: usable_capacity_mAh_per_g, expected: 202.9, tolerance: 2}
  - key: energy
    value:
      filename: result.json
      checks:
        - {key: usable_energy_Wh_per_kg, expected: 559.4, tolerance: 4}
scoring_checklist:
  - id: plateaus
    criterion: The number of equilibrium plateaus is right.
    verify: answer_json_numeric
    weight: 0.25
    capability: scientific_reasoning
  - id: voltages
    criterion: The highest and lowest plateau voltages are right.
    verify: answer_json_numeric
    weight: 0.35
    capability: scientific_reasoning
  - id: capacity
    criterion: The capacity down to the cut-off is right.
    verify: answer_json_numeric
    weight: 0.25
    capability: data_handling
  - id: energy
    criterion: The specific energy down to the cut-off is right.
    verify: answer_json_numeric
    weight: 0.3
    capability: data_handling
