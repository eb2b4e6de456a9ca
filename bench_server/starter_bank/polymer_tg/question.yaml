id: polymer_tg
task_type: end_to_end_research
capabilities: [scientific_reasoning, data_handling, workflow_orchestration]
domain: polymer
difficulty: hard
intent: Predict the measured glass transition of a polymer batch from simulated cooling curves and its mass distribution.
human_prompt_seed: |
  Predict the glass transition temperature (Tg) that DSC will find for a batch of a linear amorphous polymer, cooled at
  10 K/min. All data are synthetic.

  - `inputs/cooling.csv`: logs of six constant-pressure molecular dynamics runs, each from its freshly packed box onward.
    The runs do not share one protocol, and one of them cannot give a Tg.
  - `inputs/boxes.csv`: the chains in each box. A repeat unit weighs 104.15 g/mol, and the two end groups of a chain
    together add 2.016 g/mol.
  - `inputs/gpc.csv`: the mass of polymer in each slice of a chromatogram of the batch. Treat a slice as monodisperse.

  The Tg of a run is where the straight glass and melt branches of volume against temperature meet when extended.
  Cooling at a rate q gives a higher Tg than at the DSC rate q0, by the WLF shift C2 * d / (C1 - d), where
  d = log10(q / q0), C1 = 17.44 and C2 = 51.6 K at every chain length. At the DSC rate, Tg follows the Flory-Fox law
  Tg = Tg_inf - K / Mn, where Mn is the number-average molar mass.

  Write `result.json` with:

  - `unusable_run`: the run that cannot give a Tg, named as in the files.
  - `run_1_tg_K`: the Tg of `run-1` at its own cooling rate, in K.
  - `tg_infinite_K`: Tg_inf at the DSC rate, in K.
  - `flory_fox_K_g_per_mol`: the positive constant K, in K g/mol.
  - `batch_mn_g_per_mol`: Mn of the batch, in g/mol.
  - `batch_tg_K`: the predicted DSC Tg of the batch, in K.
tags: [glass_transition, molecular_dynamics]
data_files:
  - key: cooling
    path: cooling.csv
    description: Synthetic cooling logs.
  - key: boxes
    path: boxes.csv
    description: The chains in each synthetic box.
  - key: gpc
    path: gpc.csv
    description: A synthetic molar mass distribution.
reference_answers:
  - key: unusable_run
    value:
      filename: result.json
      checks:
        - {key: unusable_run, allowed_values: [run-4]}
  - key: simulated_tg
    value:
      filename: result.json
      checks:
        - {key: run_1_tg_K, expected: 425.5, tolerance: 4}
  - key: flory_fox
    value:
      filename: result.json
      checks:
        - {key: tg_infinite_K, expected: 380.9, tolerance: 3}
        - {key: flory_fox_K_g_per_mol, expected: 114050, tolerance: 8000}
  - key: batch_mn
    value:
      filename: result.json
      checks:
        - {key: batch_mn_g_per_mol, expected: 5001, tolerance: 70}
  - key: batch_tg
    value:
      filename: result.json
      checks:
        - {key: batch_tg_K, expected: 358.1, tolerance: 3}
scoring_checklist:
  - id: unusable_run
    criterion: The run that gives no glass transition is identified.
    verify: answer_json_numeric
    weight: 0.1
    capability: data_handling
  - id: simulated_tg
    criterion: The glass transition of the first run is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: data_handling
  - id: flory_fox
    criterion: Both Flory-Fox parameters are right.
    verify: answer_json_numeric
    weight: 0.3
    capability: workflow_orchestration
  - id: batch_mn
    criterion: The number-average molar mass of the batch is right.
    verify: answer_json_numeric
    weight: 0.15
    capability: scientific_reasoning
  - id: batch_tg
    criterion: The predicted glass transition of the batch is right.
    verify: answer_json_numeric
    weight: 0.4
    capability: workflow_orchestration
