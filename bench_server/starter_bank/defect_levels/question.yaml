id: defect_levels
task_type: end_to_end_research
capabilities: [scientific_reasoning, data_handling, workflow_orchestration]
domain: semiconductor
difficulty: hard
intent: Go from supercell energies to defect levels, dopant solubility and the carrier density of a quenched crystal.
human_prompt_seed: |
  How well can aluminium dope ZnSe n-type? The inputs are synthetic, in the style of a DFT study, and share one set of
  settings.

  - `inputs/supercells.csv`: total energies of cubic supercells, perfect (`host`) or with one defect: Al on a Zn site, a
    Zn vacancy or a Se vacancy. `host_atoms` counts the atoms before the defect is made. Potentials are already aligned
    with the host, but no other finite-size correction has been applied. Use only calculations that can be trusted.
  - `inputs/phases.csv`: total energies of cells of the elements and of all competing compounds.
  - `inputs/host.json`: the lattice, the band edges on the energy scale of the calculations, and other properties of ZnSe.

  The crystal reaches equilibrium at 1000 K, with the chemical potential of Zn 0.40 eV below that of Zn metal, and that
  of Al as high as it can be without a second phase forming. It is then quenched to 300 K: the total concentration of
  each defect is frozen, while charge states and free carriers equilibrate again.

  Take all defect energies in the dilute limit; finite-size errors go as 1/L and 1/L^3 in the supercell edge L. Use
  Boltzmann statistics for defects and carriers, with the listed degeneracy of each charge state per lattice site. The
  effective densities of states scale as T^1.5. Energies, band edges and the lattice do not depend on temperature.

  Write `result.json` with the following. Measure levels and the Fermi level upward from the valence band maximum.

  - `delta_mu_al_eV`: the chemical potential of Al minus that of Al metal.
  - `v_se_level_eV`: the Fermi level at which +2 ceases to be the most stable charge state of the Se vacancy.
  - `v_se_charge_above_level`: its most stable charge just above that level, as an integer.
  - `v_zn_level_eV`: the (-1/-2) thermodynamic transition level of the Zn vacancy.
  - `anneal_fermi_level_eV`: the equilibrium Fermi level at 1000 K.
  - `log10_al_per_cm3`: log10 of the total concentration of dissolved Al, in cm^-3.
  - `log10_electrons_per_cm3`: log10 of the free electron density after the quench, in cm^-3.
tags: [point_defects, doping, finite_size]
data_files:
  - key: supercells
    path: supercells.csv
    description: Synthetic energies of perfect and defective supercells.
  - key: phases
    path: phases.csv
    description: Synthetic energies of elements and compounds.
  - key: host
    path: host.json
    description: Synthetic properties of the host.
reference_answers:
  - key: al_potential
    value:
      filename: result.json
      checks:
        - {key: delta_mu_al_eV, expected: -0.875, tolerance: 0.01}
  - key: se_vacancy
    value:
      filename: result.json
      checks:
        - {key: v_se_level_eV, expected: 1.249, tolerance: 0.03}
        - {key: v_se_charge_above_level, expected: 0, tolerance: 0}
  - key: zn_vacancy
    value:
      filename: result.json
      checks:
        - {key: v_zn_level_eV, expected: 0.848, tolerance: 0.04}
  - key: anneal
    value:
      filename: result.json
      checks:
        - {key: anneal_fermi_level_eV, expected: 2.3, tolerance: 0.02}
        - {key: log10_al_per_cm3, expected: 17.77, tolerance: 0.12}
  - key: quench
    value:
      filename: result.json
      checks:
        - {key: log10_electrons_per_cm3, expected: 14.51, tolerance: 0.25}
scoring_checklist:
  - id: al_potential
    criterion: The limit on the chemical potential of Al is right.
    verify: answer_json_numeric
    weight: 0.15
    capability: scientific_reasoning
  - id: se_vacancy
    criterion: The level of the Se vacancy and the charge above it are right.
    verify: answer_json_numeric
    weight: 0.2
    capability: scientific_reasoning
  - id: zn_vacancy
    criterion: The level of the Zn vacancy is right.
    verify: answer_json_numeric
    weight: 0.2
    capability: data_handling
  - id: anneal
    criterion: The Fermi level and the Al concentration at the anneal are right.
    verify: answer_json_numeric
    weight: 0.3
    capability: workflow_orchestration
  - id: quench
    criterion: The electron density after the quench is right.
    verify: answer_json_numeric
    weight: 0.3
    capability: workflow_orchestration
