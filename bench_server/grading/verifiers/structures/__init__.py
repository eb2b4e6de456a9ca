"""Verifiers of structure files.

`cif`, `reading`, `geometry`, `matching`, `symmetry` and `molecules` import pymatgen or scipy, so verifiers import
them only when they check a submission.
"""
