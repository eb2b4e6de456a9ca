id: precursor_masses
task_type: synthesis_and_experiment_design
capabilities: [scientific_reasoning, data_handling]
domain: battery
difficulty: easy
intent: Work out the masses to weigh for a garnet solid electrolyte from the certificates of four reagents.
human_prompt_seed: |
  I am making the garnet electrolyte Li6.4La3Zr1.4Ta0.6O12 by solid-state reaction. The batch is sized for 25.000 g of
  product of exactly that formula. To make up for lithium lost in firing, I want 10 mol% more lithium than the formula
  calls for. No other metal is lost, and impurities supply none of the four metals.

  `inputs/reagents.csv` holds the (synthetic) certificates of the four bottles on my shelf. The assay is the mass
  percentage of the compound in `assay_expressed_as`, in the powder in the state given by `assay_basis`. Loss on ignition
  is a percentage of the as-received mass. I will weigh every powder as received, without drying or firing it first.

  Use these atomic weights: H 1.008, Li 6.94, O 15.999, Zr 91.224, La 138.905, Ta 180.948.

  Write `result.json` with the mass to weigh from each bottle, in grams to three decimals, as numbers under the keys
  `lithium_source_g`, `lanthanum_source_g`, `zirconium_source_g` and `tantalum_source_g`.
tags: [garnet, solid_state_synthesis, stoichiometry]
data_files:
  - key: reagents
    path: reagents.csv
    description: Synthetic certificates of analysis of the four reagents.
reference_answers:
  - key: lithium
    value:
      filename: result.json
      checks:
        - {key: lithium_source_g, expected: 8.372, tolerance: 0.01}
  - key: lanthanum
    value:
      filename: result.json
      checks:
        - {key: lanthanum_source_g, expected: 15.061, tolerance: 0.01}
  - key: zirconium_and_tantalum
    value:
      filename: result.json
      checks:
        - {key: zirconium_source_g, expected: 4.918, tolerance: 0.005}
        - {key: tantalum_source_g, expected: 3.739, tolerance: 0.004}
scoring_checklist:
  - id: lithium
    criterion: The lithium source's mass includes the excess and reads the assay correctly.
    verify: answer_json_numeric
    weight: 0.4
    capability: scientific_reasoning
  - id: lanthanum
    criterion: The lanthanum source's mass is that of the powder as received.
    verify: answer_json_numeric
    weight: 0.3
    capability: data_handling
  - id: zirconium_and_tantalum
    criterion: The zirconium and tantalum sources' masses follow each certificate's basis.
    verify: answer_json_numeric
    weight: 0.3
    capability: data_handling
