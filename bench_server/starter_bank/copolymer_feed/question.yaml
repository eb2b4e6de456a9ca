id: copolymer_feed
task_type: synthesis_and_experiment_design
capabilities: [scientific_reasoning, data_handling]
domain: polymer
difficulty: medium
intent: Estimate reactivity ratios from NMR data, then choose the batch feed that gives a copolymer of a set composition.
human_prompt_seed: |
  `inputs/copolymerisations.csv` lists synthetic batch free-radical copolymerisations of styrene (104.15 g/mol) and
  n-butyl acrylate (128.17 g/mol), all at one temperature. Each row has the monomer masses charged, the mass of purified
  dry polymer when the run was stopped, and two 1H NMR integrals of that polymer in CD2Cl2: all the aromatic protons, and
  the ester OCH2 protons. Assume the terminal model, complete recovery of the polymer and negligible end groups.

  Estimate the two reactivity ratios. Then design a batch at the same temperature: 200.0 g of monomer in all, charged at
  the start, and stopped when 70 mol% of all the monomer has polymerised. The polymer isolated from that batch must
  contain 30.0 mol% styrene units on average.

  Write `result.json` with numbers under these keys:
  - `r_styrene` and `r_acrylate`: the reactivity ratios, each the rate constant for a radical adding its own monomer over
    that for adding the other.
  - `feed_styrene_mole_fraction`: the styrene mole fraction (0 to 1) of the initial charge.
  - `styrene_g`: the grams of styrene to charge.
  - `last_chains_styrene_mole_fraction`: the styrene mole fraction (0 to 1) of the chains formed at the moment the batch
    is stopped.
tags: [copolymerisation, reactivity_ratios, nmr]
data_files:
  - key: copolymerisations
    path: copolymerisations.csv
    description: Synthetic charges, polymer yields and NMR integrals.
reference_answers:
  - key: ratios
    value:
      filename: result.json
      checks:
        - {key: r_styrene, expected: 0.77637, tolerance: 0.03}
        - {key: r_acrylate, expected: 0.1898, tolerance: 0.012}
  - key: feed
    value:
      filename: result.json
      checks:
        - {key: feed_styrene_mole_fraction, expected: 0.21543, tolerance: 0.004}
  - key: mass
    value:
      filename: result.json
      checks:
        - {key: styrene_g, expected: 36.484, tolerance: 0.8}
  - key: drift
    value:
      filename: result.json
      checks:
        - {key: last_chains_styrene_mole_fraction, expected: 0.0824, tolerance: 0.008}
scoring_checklist:
  - id: ratios
    criterion: Both reactivity ratios are free of bias from the runs' conversion.
    verify: answer_json_numeric
    weight: 0.35
    capability: data_handling
  - id: feed
    criterion: The initial feed gives the target average composition at the stated conversion.
    verify: answer_json_numeric
    weight: 0.3
    capability: scientific_reasoning
  - id: mass
    criterion: The styrene mass matches that feed.
    verify: answer_json_numeric
    weight: 0.15
    capability: scientific_reasoning
  - id: drift
    criterion: The composition of the last chains is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: scientific_reasoning
