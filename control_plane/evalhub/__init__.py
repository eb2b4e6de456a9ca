"""Providers, benchmarks, collections and jobs: Assay in the terms of EvalHub's clients."""
