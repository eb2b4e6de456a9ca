"""Verifiers of structure files. Only `checks.py` and `elements.py` are light enough for the server to import."""
