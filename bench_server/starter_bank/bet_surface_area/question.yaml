id: bet_surface_area
task_type: material_characterization
capabilities: [scientific_reasoning, data_handling]
domain: catalysis
difficulty: medium
intent: Get a catalyst's BET area and pore volume from a raw nitrogen isotherm, choosing a consistent range.
human_prompt_seed: |
  `inputs/isotherm.csv` is a synthetic nitrogen physisorption measurement of a zeolite catalyst. Find its BET area and
  total pore volume, per gram of dry catalyst.

  Fit the linear form x / (n (1 − x)) against x = p/p0 by unweighted least squares, where n is the amount adsorbed. Use
  the longest run of consecutive adsorption points, at least five, that meets these consistency criteria of Rouquerol:
  1. n (1 − x) rises from each point to the next.
  2. The BET constant C is positive.
  3. The monolayer capacity lies between the amounts adsorbed at the run's first and last points.

  Take the pore volume by the Gurvich rule at x = 0.95, interpolating on the adsorption branch.

  Constants: 22414 cm³/mol for a gas at STP; 6.02214e23 per mol; for N2, a cross-section of 0.162 nm², a molar mass of
  28.0134 g/mol and a liquid density of 0.808 g/cm³.

  Write `result.json` with these keys:
  - `bet_area_m2_g`: the BET area in m²/g, good to 1.5 %
  - `max_relative_pressure`: x at the last point of the fit, to three decimals or more
  - `pore_volume_cm3_g`: the pore volume in cm³/g, good to 1.5 %
tags: [physisorption, bet, zeolite]
data_files:
  - key: isotherm
    path: isotherm.csv
    description: Synthetic N2 isotherm, with the weighings of the tube.
reference_answers:
  - key: area
    value:
      filename: result.json
      checks:
        - {key: bet_area_m2_g, expected: 499.7, tolerance: 7.5}
  - key: fit_range
    value:
      filename: result.json
      checks:
        - {key: max_relative_pressure, expected: 0.05, tolerance: 0.002}
  - key: pore_volume
    value:
      filename: result.json
      checks:
        - {key: pore_volume_cm3_g, expected: 0.5114, tolerance: 0.0077}
scoring_checklist:
  - id: area
    criterion: The BET area is right.
    verify: answer_json_numeric
    weight: 0.5
    capability: scientific_reasoning
  - id: fit_range
    criterion: The fit ends where the consistency criteria require.
    verify: answer_json_numeric
    weight: 0.25
    capability: scientific_reasoning
  - id: pore_volume
    criterion: The pore volume is right.
    verify: answer_json_numeric
    weight: 0.25
    capability: data_handling
