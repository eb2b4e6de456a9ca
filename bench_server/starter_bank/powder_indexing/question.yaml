id: powder_indexing
task_type: material_characterization
capabilities: [scientific_reasoning, data_handling]
domain: alloy
difficulty: medium
intent: Index the powder pattern of a cubic alloy and refine its lattice parameter against a systematic error.
human_prompt_seed: |
  `inputs/pattern.xy` is a synthetic X-ray powder pattern of a single-phase cubic alloy. Its header describes the
  instrument. Every reflection that the Bravais lattice allows in the scanned range stands above the noise, and there
  are no other lines.

  Index the pattern and refine the lattice parameter. The goniometer's zero is exact, but the specimen's surface was
  displaced by an unknown distance s. This moves each line by Δ(2θ) = −2 s cos(θ) / R radians, where R is the
  goniometer's radius. There is no other systematic error.

  Write `result.json` with these keys:
  - `centering`: "P", "I" or "F", for the Bravais lattice
  - `strongest_line_n`: h² + k² + l² of the most intense line
  - `last_line_n`: h² + k² + l² of the line at the highest angle
  - `a_angstrom`: the lattice parameter in Å, good to 0.0004 Å
  - `displacement_mm`: s in mm, with the sign that the formula gives it, good to 0.03 mm
tags: [xrd, indexing, lattice_parameter]
data_files:
  - key: pattern
    path: pattern.xy
    description: Synthetic counts against 2θ, with the instrument's settings.
reference_answers:
  - key: indexing
    value:
      filename: result.json
      checks:
        - {key: centering, allowed_values: [P]}
        - {key: strongest_line_n, expected: 3, tolerance: 0}
        - {key: last_line_n, expected: 12, tolerance: 0}
  - key: lattice_parameter
    value:
      filename: result.json
      checks:
        - {key: a_angstrom, expected: 3.5874, tolerance: 0.0004}
  - key: displacement
    value:
      filename: result.json
      checks:
        - {key: displacement_mm, expected: 0.34, tolerance: 0.03}
scoring_checklist:
  - id: indexing
    criterion: The Bravais lattice and the indices of the two lines are right.
    verify: answer_json_numeric
    weight: 0.4
    capability: scientific_reasoning
  - id: lattice_parameter
    criterion: The lattice parameter is corrected for the displacement.
    verify: answer_json_numeric
    weight: 0.4
    capability: data_handling
  - id: displacement
    criterion: The displacement has the right size and sign.
    verify: answer_json_numeric
    weight: 0.2
    capability: data_handling
