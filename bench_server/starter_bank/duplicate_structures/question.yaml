id: duplicate_structures
task_type: search_and_interpretation
capabilities: [structure_manipulation, data_handling]
domain: agnostic
difficulty: hard
intent: Find which results of a structure search are one crystal in different cells, and rank the distinct ones.
human_prompt_seed: |
  `inputs/candidates.extxyz` holds 20 periodic CaTiO3 structures that stand for the output of a structure search. Both
  the geometries and the energies are synthetic. Each frame's comment line gives its three lattice vectors in turn (Å),
  its `id`, and the total `energy` of its cell (eV). Positions are Cartesian, in Å.

  Many frames are the same crystal with another cell or supercell, orientation, origin and atom order, and a little
  numerical noise. Remove the duplicates without losing a polymorph.

  Two frames are the same crystal if a rotation or reflection, a translation, and a strain of at most 1 % along any
  direction bring every atom of each infinite crystal within 0.08 Å of an atom of the same element in the other. No pair
  is a borderline case.

  Write `result.json` with these keys. Ids are integers.
  - `distinct_count`: the number of distinct crystals
  - `labels`: a list that gives, for ids 1 to 20 in order, the smallest id that is the same crystal (which may be the
    frame's own)
  - `keep`: a list with one id for each distinct crystal, that of its frame with the lowest energy per atom, ordered from
    the lowest energy per atom to the highest
  - `gap_meV_atom`: how far the second frame of `keep` lies above the first, in meV/atom, to one decimal or more
tags: [structure_matching, polymorphs, perovskite]
data_files:
  - key: candidates
    path: candidates.extxyz
    description: Synthetic structures with their total energies, in extended XYZ.
reference_answers:
  - key: count
    value:
      filename: result.json
      checks:
        - {key: distinct_count, expected: 9, tolerance: 0}
  - key: labels
    value:
      filename: result.json
      checks:
        - {key: labels, allowed_values: ['[1, 2, 3, 4, 5, 6, 1, 8, 9, 2, 11, 6, 4, 8, 9, 4, 11, 9, 5, 8]']}
  - key: keep
    value:
      filename: result.json
      checks:
        - {key: keep, allowed_values: ['[18, 10, 12, 4, 11, 5, 20, 7, 3]']}
  - key: gap
    value:
      filename: result.json
      checks:
        - {key: gap_meV_atom, expected: 14.2, tolerance: 0.1}
scoring_checklist:
  - id: count
    criterion: The number of distinct crystals is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: structure_manipulation
  - id: labels
    criterion: Every frame is grouped with its duplicates and no others.
    verify: answer_json_numeric
    weight: 0.4
    capability: structure_manipulation
  - id: keep
    criterion: The best frame of each crystal is kept, in order of energy per atom.
    verify: answer_json_numeric
    weight: 0.25
    capability: data_handling
  - id: gap
    criterion: The gap between the two most stable crystals is right.
    verify: answer_json_numeric
    weight: 0.15
    capability: data_handling
