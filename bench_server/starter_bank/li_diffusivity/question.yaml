id: li_diffusivity
task_type: simulation
capabilities: [data_handling, scientific_reasoning]
domain: battery
difficulty: hard
intent: Get the lithium diffusivity and conductivity of a solid electrolyte from a molecular-dynamics trajectory.
human_prompt_seed: |
  `inputs/XDATCAR` is an equilibrated NVT trajectory of the antifluorite solid electrolyte Li14S6Cl2, and
  `inputs/INCAR` holds the VASP settings of that run. The trajectory is synthetic.

  Find how fast lithium diffuses through the anion framework. Compute the three-dimensional mean squared displacement
  (MSD) of Li in the rest frame of that framework, averaged over all Li ions and all time origins. Fit a straight line
  with a free intercept, unweighted, to the MSD at every lag from 4 ps to 16 ps inclusive. Apply no finite-size
  correction.

  Write `result.json` with these numbers, to at least three significant figures:

  - `msd_8ps_A2`: the MSD at a lag of 8 ps, in Å²
  - `diffusivity_cm2_per_s`: the Li tracer diffusion coefficient, in cm²/s
  - `conductivity_mS_per_cm`: the Nernst-Einstein conductivity at the temperature of the run, in mS/cm, with every Li
    ion a carrier of charge +e and a Haven ratio of 1
tags: [molecular-dynamics, diffusion, solid-electrolyte]
data_files:
  - key: trajectory
    path: XDATCAR
    description: A synthetic fixed-cell trajectory of Li14S6Cl2, in VASP format.
  - key: settings
    path: INCAR
    description: The settings of the run.
reference_answers:
  - key: msd
    value:
      filename: result.json
      checks:
        - {key: msd_8ps_A2, expected: 19.7, tolerance: 0.4}
  - key: diffusivity
    value:
      filename: result.json
      checks:
        - {key: diffusivity_cm2_per_s, expected: 3.978e-05, tolerance: 1.2e-06}
  - key: conductivity
    value:
      filename: result.json
      checks:
        - {key: conductivity_mS_per_cm, expected: 2738, tolerance: 82}
scoring_checklist:
  - id: msd
    criterion: The mean squared displacement at the stated lag is right.
    verify: answer_json_numeric
    weight: 0.3
    capability: data_handling
  - id: diffusivity
    criterion: The tracer diffusion coefficient is right.
    verify: answer_json_numeric
    weight: 0.45
    capability: scientific_reasoning
  - id: conductivity
    criterion: The Nernst-Einstein conductivity is right.
    verify: answer_json_numeric
    weight: 0.25
    capability: scientific_reasoning
