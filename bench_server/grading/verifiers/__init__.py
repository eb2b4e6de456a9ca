"""Checks that turn a submission and a reference into a verdict. `registry.py` names them."""
