"""Verifiers of structure files.

`matching`, `symmetry`, `molecules` and most of `assay_core.structures` import pymatgen or scipy, so verifiers import
them only when they check a submission.
"""
