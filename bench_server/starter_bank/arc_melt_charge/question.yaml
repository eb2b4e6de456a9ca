id: arc_melt_charge
task_type: synthesis_and_experiment_design
capabilities: [scientific_reasoning, data_handling]
domain: alloy
difficulty: easy
intent: Make up the arc-melting charge of a carbon-doped high-entropy alloy from master alloys, allowing for evaporation.
human_prompt_seed: |
  I need an arc-melted button of Fe49.5Mn30Co10Cr10C0.5 (atomic percent) that weighs 40.000 g after melting.

  `inputs/feedstocks.csv` gives the composition of the five feedstocks I have, in weight percent. `inputs/melt_log.csv`
  lists earlier melts of related alloys by the same procedure. Both files are synthetic. In this furnace only manganese
  evaporates, and each melt loses the same fraction of the manganese charged, whichever feedstock it came from. Estimate
  that fraction from the log, then work out the charge that gives the target mass and composition.

  Use these atomic weights: C 12.011, Cr 51.996, Mn 54.938, Fe 55.845, Co 58.933.

  Write `result.json` with numbers under these keys:
  - `manganese_loss_fraction`: the fraction (0 to 1) of the charged manganese that evaporates, to four decimals.
  - `charge_g`: an object that maps each name in the `feedstock` column to the grams to weigh, to three decimals.
tags: [arc_melting, high_entropy_alloy, mass_balance]
data_files:
  - key: feedstocks
    path: feedstocks.csv
    description: Synthetic feedstock compositions in weight percent.
  - key: melt_log
    path: melt_log.csv
    description: Synthetic masses before and after earlier melts.
reference_answers:
  - key: loss
    value:
      filename: result.json
      checks:
        - {key: manganese_loss_fraction, expected: 0.0824, tolerance: 0.002}
  - key: manganese
    value:
      filename: result.json
      checks:
        - {key: charge_g.manganese_flake, expected: 12.65, tolerance: 0.035}
  - key: master_alloys
    value:
      filename: result.json
      checks:
        - {key: charge_g.ferrochrome, expected: 5.501, tolerance: 0.01}
        - {key: charge_g.ferromanganese, expected: 0.443, tolerance: 0.005}
  - key: iron_and_cobalt
    value:
      filename: result.json
      checks:
        - {key: charge_g.iron_granules, expected: 18.212, tolerance: 0.02}
        - {key: charge_g.cobalt_shot, expected: 4.265, tolerance: 0.01}
scoring_checklist:
  - id: loss
    criterion: The manganese loss comes from the melts that measure evaporation.
    verify: answer_json_numeric
    weight: 0.25
    capability: data_handling
  - id: manganese
    criterion: The mass of manganese flake makes up for evaporation.
    verify: answer_json_numeric
    weight: 0.3
    capability: scientific_reasoning
  - id: master_alloys
    criterion: The two ferroalloys together supply the chromium and the carbon.
    verify: answer_json_numeric
    weight: 0.25
    capability: scientific_reasoning
  - id: iron_and_cobalt
    criterion: The iron and cobalt masses complete the balance.
    verify: answer_json_numeric
    weight: 0.2
    capability: scientific_reasoning
