"""Public benchmarks: the tasks of `inspect_evals`, which Inspect itself runs in a process of its own."""
