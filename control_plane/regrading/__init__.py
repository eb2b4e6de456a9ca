"""Grading stored submissions again, and overriding verdicts by hand."""
