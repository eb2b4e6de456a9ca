name: Starter bank
description: Computational materials science on small, mostly synthetic inputs. No question needs a judge.
evalhub:
  tags: [materials_science]
  agent:
    evaluates: [materials_science, tool_use, data_analysis]
    recommended_when:
      - The agent computes properties of materials from files, with a shell and Python.
      - You want a first result without setting up a judge.
    hints:
      - The model must be able to call tools.
      - The model name `reference` runs the bank's own solutions, which checks the set-up at no cost.
      - A single domain has few questions, so its interval is wide. Compare runs on the benchmark of all questions.
