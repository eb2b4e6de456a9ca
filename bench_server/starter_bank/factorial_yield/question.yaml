id: factorial_yield
task_type: synthesis_and_experiment_design
capabilities: [scientific_reasoning, data_handling]
domain: agnostic
difficulty: medium
intent: Analyse a two-level factorial study of a solvothermal synthesis and choose the best conditions.
human_prompt_seed: |
  `inputs/runs.csv` is the (synthetic) record of a two-level, four-factor study, with centre points, of the yield of a
  solvothermal framework synthesis. The first lot of linker ran out halfway, and from now on only lot L2 is available.
  A change of lot may shift every yield by a constant, but does not interact with the factors. Interactions of three or
  more factors are negligible. Do not assume that the response is flat between the corners.

  Code each factor as -1 at its low level and +1 at its high level. An effect is the change in yield, in percentage
  points, when the coded factor (or product of two coded factors) goes from -1 to +1, with all else equal.

  Write `result.json` with numbers under these keys:
  - `main_effects`: an object with the keys `temperature_C`, `time_h`, `modulator_equiv` and `concentration_M`.
  - `temperature_time_effect`: the effect of the interaction of temperature and time.
  - `lot_shift`: the yield with L2 minus the yield with L1 under the same conditions, in percentage points.
  - `curvature`: the mean yield of the 16 corners minus the yield at the centre, for one lot, in percentage points.
  - `best_corner`: an object with the same four keys as `main_effects`, giving in the file's units the one of the 16
    corners that has the highest expected yield with L2.
  - `best_yield_pct`: that expected yield, in percent.
tags: [design_of_experiments, factorial, solvothermal]
data_files:
  - key: runs
    path: runs.csv
    description: Synthetic conditions and yields, in run order.
reference_answers:
  - key: main_effects
    value:
      filename: result.json
      checks:
        - {key: main_effects.temperature_C, expected: 11.25, tolerance: 0.3}
        - {key: main_effects.time_h, expected: 2.375, tolerance: 0.3}
        - {key: main_effects.modulator_equiv, expected: 6.475, tolerance: 0.3}
        - {key: main_effects.concentration_M, expected: -4.225, tolerance: 0.3}
  - key: interaction
    value:
      filename: result.json
      checks:
        - {key: temperature_time_effect, expected: -6.225, tolerance: 0.5}
        - {key: lot_shift, expected: -9.575, tolerance: 0.5}
  - key: curvature
    value:
      filename: result.json
      checks:
        - {key: curvature, expected: -4.9, tolerance: 0.3}
  - key: best_corner
    value:
      filename: result.json
      checks:
        - {key: best_corner.temperature_C, expected: 160.0, tolerance: 0.001}
        - {key: best_corner.time_h, expected: 8.0, tolerance: 0.001}
        - {key: best_corner.modulator_equiv, expected: 40.0, tolerance: 0.001}
        - {key: best_corner.concentration_M, expected: 0.06, tolerance: 0.001}
  - key: best_yield
    value:
      filename: result.json
      checks:
        - {key: best_yield_pct, expected: 69.263, tolerance: 0.7}
scoring_checklist:
  - id: main_effects
    criterion: The four main effects come from the valid runs, on the stated scale.
    verify: answer_json_numeric
    weight: 0.2
    capability: data_handling
  - id: interaction
    criterion: The temperature-time interaction and the lot shift are both right.
    verify: answer_json_numeric
    weight: 0.3
    capability: scientific_reasoning
  - id: curvature
    criterion: The curvature has the right size and sign.
    verify: answer_json_numeric
    weight: 0.1
    capability: data_handling
  - id: best_corner
    criterion: The recommended corner is the best one.
    verify: answer_json_numeric
    weight: 0.2
    capability: scientific_reasoning
  - id: best_yield
    criterion: The expected yield there is for the remaining lot.
    verify: answer_json_numeric
    weight: 0.2
    capability: scientific_reasoning
