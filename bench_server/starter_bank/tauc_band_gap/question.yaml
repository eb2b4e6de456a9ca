id: tauc_band_gap
task_type: material_characterization
capabilities: [scientific_reasoning, data_handling]
domain: semiconductor
difficulty: medium
intent: Find the kind and size of two films' optical gaps from their transmittance and reflectance.
human_prompt_seed: |
  `inputs/film_a.csv` and `inputs/film_b.csv` are synthetic UV-vis spectra of two semiconductor films. Find each film's
  optical gap by Tauc analysis.

  Take the absorption coefficient α from T = (1 − R) exp(−α d), where d is the film's thickness, and use
  hc = 1239.842 eV nm. Each film has one allowed transition, either direct or indirect, whose law holds from just above
  the gap to the end of the reliable data. Below that lies an Urbach tail. Neglect phonon energies and excitons.

  Write `result.json` with the keys `film_a` and `film_b`. Each holds an object with:
  - `transition`: "direct" or "indirect"
  - `gap_eV`: the Tauc gap in eV, good to 0.025 eV
  - `alpha_480nm_per_cm`: α at 480 nm in cm⁻¹, good to 2 %
tags: [uv_vis, band_gap, thin_film]
data_files:
  - key: film_a
    path: film_a.csv
    description: Synthetic transmittance and reflectance of film A, with its thickness.
  - key: film_b
    path: film_b.csv
    description: Synthetic transmittance and reflectance of film B, with its thickness.
reference_answers:
  - key: transitions
    value:
      filename: result.json
      checks:
        - {key: film_a.transition, allowed_values: [indirect]}
        - {key: film_b.transition, allowed_values: [direct]}
  - key: gap_a
    value:
      filename: result.json
      checks:
        - {key: film_a.gap_eV, expected: 1.86, tolerance: 0.025}
  - key: gap_b
    value:
      filename: result.json
      checks:
        - {key: film_b.gap_eV, expected: 2.43, tolerance: 0.025}
  - key: absorption
    value:
      filename: result.json
      checks:
        - {key: film_a.alpha_480nm_per_cm, expected: 10500, tolerance: 210}
        - {key: film_b.alpha_480nm_per_cm, expected: 36300, tolerance: 730}
scoring_checklist:
  - id: transitions
    criterion: Each film's transition is of the right kind.
    verify: answer_json_numeric
    weight: 0.3
    capability: scientific_reasoning
  - id: gap_a
    criterion: Film A's gap is right.
    verify: answer_json_numeric
    weight: 0.3
    capability: scientific_reasoning
  - id: gap_b
    criterion: Film B's gap is right.
    verify: answer_json_numeric
    weight: 0.3
    capability: scientific_reasoning
  - id: absorption
    criterion: Both absorption coefficients allow for reflection and are in the unit asked for.
    verify: answer_json_numeric
    weight: 0.2
    capability: data_handling
