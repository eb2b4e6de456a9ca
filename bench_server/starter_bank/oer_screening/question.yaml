id: oer_screening
task_type: materials_design_and_discovery
capabilities: [scientific_reasoning, data_handling]
domain: catalysis
difficulty: medium
intent: Screen oxide surfaces for oxygen evolution in acid, by theoretical overpotential and resistance to dissolution.
human_prompt_seed: |
  Choose an anode catalyst for oxygen evolution at pH 2 and 298.15 K from twelve oxide surfaces. All data are synthetic.

  - `inputs/slabs.csv`: total energies of each slab, clean and with adsorbates. Adsorbates in one cell sit on equivalent
    sites and do not interact.
  - `inputs/species.csv`: DFT energies of molecules, and the zero-point energy and entropy term T*S of each molecule and
    of one adsorbate. G = E + ZPE - TS. The H2O row stands for liquid water. Clean slabs need no correction.
  - `inputs/dissolution.csv`: the potential above which each oxide dissolves.

  Use the computational hydrogen electrode with four one-electron steps: (1) H2O to *OH, (2) *OH to *O, (3) *O to *OOH,
  (4) *OOH to O2. The free energies must agree with the experimental equilibrium potential, 1.23 V vs RHE. The Nernst
  slope is 0.0592 V per pH unit. A catalyst runs at its own limiting potential, the lowest at which no step is uphill,
  and counts as stable if it does not dissolve there.

  Write `result.json` with:

  - `most_active`: the catalyst with the lowest overpotential, stable or not, named as in the files.
  - `stable_count`: how many catalysts are stable.
  - `best_stable`: the stable catalyst with the lowest overpotential.
  - `best_stable_overpotential_V`: its theoretical overpotential, in V.
  - `best_stable_limiting_step`: the number (1 to 4) of its potential-determining step.
  - `best_stable_oxygen_release_eV`: the free energy change of its step 4 at 0 V vs RHE, in eV.
tags: [oer, electrocatalysis, screening]
data_files:
  - key: slabs
    path: slabs.csv
    description: Synthetic slab energies.
  - key: species
    path: species.csv
    description: Synthetic molecular energies and free energy corrections.
  - key: dissolution
    path: dissolution.csv
    description: Synthetic dissolution potentials.
reference_answers:
  - key: most_active
    value:
      filename: result.json
      checks:
        - {key: most_active, allowed_values: [oxide-02]}
  - key: stable_count
    value:
      filename: result.json
      checks:
        - {key: stable_count, expected: 6, tolerance: 0}
  - key: choice
    value:
      filename: result.json
      checks:
        - {key: best_stable, allowed_values: [oxide-04]}
  - key: overpotential
    value:
      filename: result.json
      checks:
        - {key: best_stable_overpotential_V, expected: 0.428, tolerance: 0.015}
        - {key: best_stable_limiting_step, expected: 3, tolerance: 0}
  - key: oxygen_release
    value:
      filename: result.json
      checks:
        - {key: best_stable_oxygen_release_eV, expected: 1.075, tolerance: 0.015}
scoring_checklist:
  - id: most_active
    criterion: The most active surface is identified.
    verify: answer_json_numeric
    weight: 0.15
    capability: scientific_reasoning
  - id: stable_count
    criterion: The number of surfaces that survive their limiting potential is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: data_handling
  - id: choice
    criterion: The best stable catalyst is identified.
    verify: answer_json_numeric
    weight: 0.4
    capability: scientific_reasoning
  - id: overpotential
    criterion: Its overpotential and potential-determining step are right.
    verify: answer_json_numeric
    weight: 0.3
    capability: scientific_reasoning
  - id: oxygen_release
    criterion: The free energy of its last step is right.
    verify: answer_json_numeric
    weight: 0.15
    capability: scientific_reasoning
