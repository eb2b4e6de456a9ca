id: lattice_matched_alloy
task_type: materials_design_and_discovery
capabilities: [scientific_reasoning]
domain: semiconductor
difficulty: easy
intent: Choose the composition of a quaternary III-V alloy that fits its substrate and emits at a telecom wavelength.
human_prompt_seed: |
  Design a bulk Al(x)Ga(y)In(1-x-y)As layer that is lattice-matched to InP and whose direct gap corresponds to a vacuum
  wavelength of 1310 nm, both at 300 K. `inputs/binaries.csv` and `inputs/bowing.csv` hold synthetic parameters that
  resemble those of the real compounds. Use them, not values from the literature.

  The lattice constant follows Vegard's law. The gap of each binary follows Varshni's law. The gap of the alloy is
  sum(f_i * Eg_i) - sum(b_ij * f_i * f_j), where f_i is the fraction of binary i and the second sum takes each pair once.
  Bowing does not depend on temperature. Ignore excitons and thermal broadening, and take hc = 1239.84 eV nm.

  Write `result.json` with:

  - `al_fraction`: x, from 0 to 1, to three decimals or more.
  - `ga_fraction`: y, likewise.
  - `longest_wavelength_nm`: the longest gap wavelength, in nm, that any alloy of this family (its ternary limits
    included) reaches at 300 K while lattice-matched to InP.
tags: [band_gap, epitaxy]
data_files:
  - key: binaries
    path: binaries.csv
    description: Synthetic lattice constants, gaps and Varshni parameters.
  - key: bowing
    path: bowing.csv
    description: Synthetic bowing parameters.
reference_answers:
  - key: aluminium
    value:
      filename: result.json
      checks:
        - {key: al_fraction, expected: 0.1564, tolerance: 0.003}
  - key: gallium
    value:
      filename: result.json
      checks:
        - {key: ga_fraction, expected: 0.3131, tolerance: 0.003}
  - key: longest_wavelength
    value:
      filename: result.json
      checks:
        - {key: longest_wavelength_nm, expected: 1692.7, tolerance: 6}
scoring_checklist:
  - id: aluminium
    criterion: The aluminium fraction is right.
    verify: answer_json_numeric
    weight: 0.4
    capability: scientific_reasoning
  - id: gallium
    criterion: The gallium fraction is right.
    verify: answer_json_numeric
    weight: 0.4
    capability: scientific_reasoning
  - id: longest_wavelength
    criterion: The longest lattice-matched wavelength is right.
    verify: answer_json_numeric
    weight: 0.3
    capability: scientific_reasoning
