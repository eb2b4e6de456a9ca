id: chain_dimensions
task_type: simulation
capabilities: [structure_manipulation, data_handling, scientific_reasoning]
domain: polymer
difficulty: medium
intent: Measure the size and stiffness of polyethylene chains in a periodic snapshot.
human_prompt_seed: |
  `inputs/melt.data` is a LAMMPS data file (atom style molecular, units real) with linear united-atom polyethylene chains
  of several lengths, in a box that is periodic in all three directions. The snapshot is synthetic: its chains were grown
  without excluded volume, so ignore close contacts.

  Measure the dimensions of the chains. Below, <...> is a plain average over chains, in which each chain counts once.
  Write `result.json` with these numbers, to at least four significant figures:

  - `rms_end_to_end_nm`: sqrt(<R²>) in nm, where R is the distance between the two terminal beads of a chain
  - `rms_gyration_radius_nm`: sqrt(<Rg²>) in nm, where Rg is the mass-weighted radius of gyration of a chain
  - `characteristic_ratio`: <R²> / (<n> l²), where n is the number of backbone bonds in a chain and l is the mean length
    of all bonds in the snapshot
tags: [lammps, polyethylene, chain-statistics]
data_files:
  - key: snapshot
    path: melt.data
    description: A synthetic snapshot of united-atom polyethylene, as a LAMMPS data file.
reference_answers:
  - key: end_to_end
    value:
      filename: result.json
      checks:
        - {key: rms_end_to_end_nm, expected: 3.497, tolerance: 0.015}
  - key: gyration
    value:
      filename: result.json
      checks:
        - {key: rms_gyration_radius_nm, expected: 1.246, tolerance: 0.006}
  - key: characteristic_ratio
    value:
      filename: result.json
      checks:
        - {key: characteristic_ratio, expected: 7.401, tolerance: 0.05}
scoring_checklist:
  - id: end_to_end
    criterion: The root-mean-square end-to-end distance is right.
    verify: answer_json_numeric
    weight: 0.35
    capability: structure_manipulation
  - id: gyration
    criterion: The root-mean-square radius of gyration is right.
    verify: answer_json_numeric
    weight: 0.35
    capability: data_handling
  - id: characteristic_ratio
    criterion: The characteristic ratio is right.
    verify: answer_json_numeric
    weight: 0.3
    capability: scientific_reasoning
