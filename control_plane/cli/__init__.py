"""The `assay` command: a client of the control plane. Imports are late, so that it starts quickly."""
