"""Turning a submission into a grade."""
